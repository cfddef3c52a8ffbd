mod kitchen {
    pub struct Mixer(pub u64);

    #[inline(always)]
    fn turn(value: u64) -> u64 {
        (value ^ (value >> 7)).wrapping_mul(0x1234567)
    }

    impl Mixer {
        #[inline(never)]
        pub fn stir(&mut self) {
            for _ in 0..1000000 {
                self.0 = turn(self.0);
            }
        }
    }
}

fn main() {
    let mut mixer = kitchen::Mixer(std::process::id() as u64);
    println!("ready");
    while mixer.0 != 0 {
        mixer.stir();
    }
}
