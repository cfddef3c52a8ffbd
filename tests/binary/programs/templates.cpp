#include <map>
#include <string>
#include <vector>

namespace shop
{
template <typename Item> struct Basket {
    static __attribute__((noinline)) unsigned long weigh(unsigned long value, const Item *)
    {
        for (long i = 0; i < 300000; i++)
            value = value * (sizeof(Item) + 3) + 1;
        return value;
    }
};
} // namespace shop

extern "C" unsigned long work(unsigned long value)
{
    using Stock = std::map<std::string, std::vector<std::string>>;
    return shop::Basket<Stock>::weigh(shop::Basket<int>::weigh(value, nullptr), nullptr);
}
