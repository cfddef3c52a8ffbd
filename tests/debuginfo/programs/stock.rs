pub enum Size {
    Loose(u32),
    Packed { boxes: u64, each: u64 },
}

pub struct Item {
    pub size: Size,
    pub weight: u64,
    pub next: Option<Box<Item>>,
}

impl Item {
    #[inline(always)]
    fn load(&self) -> u64 {
        (self.weight >> 3) ^ 0x55
    }
}

#[inline(never)]
pub fn total_load(items: &[Item]) -> u64 {
    let mut total = 0u64;
    for item in items {
        total = total.wrapping_mul(31) ^ item.load();
    }
    total
}

fn main() {
    let items = [
        Item { size: Size::Loose(1), weight: 2, next: None },
        Item { size: Size::Packed { boxes: 3, each: 4 }, weight: 5, next: None },
    ];
    let count = std::env::args().count();
    std::process::exit(total_load(&items[..count]) as i32);
}
