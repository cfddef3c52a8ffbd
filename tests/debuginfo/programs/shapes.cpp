// NOLINTBEGIN(misc-non-private-member-variables-in-classes)
#define INLINE inline __attribute__((always_inline))

namespace plane
{

struct Tagged {
    virtual ~Tagged() = default;
    static const int kinds = 3;
    long tag = 0;
};

template <typename Number> struct Box {
    Number width, height;
    INLINE Number area() const
    {
        return width * height;
    }
};

class Shape : public Tagged
{
  public:
    Box<long> box{};
    Shape *next = nullptr;
    long sum_areas(const Box<int> &margin) const;
};

__attribute__((noinline)) long Shape::sum_areas(const Box<int> &margin) const
{
    long sum = 0;
    for (const Shape *shape = this; shape; shape = shape->next)
        sum += shape->box.area() + margin.width;
    return sum;
}

} // namespace plane

int main(int argc, char **)
{
    plane::Shape shape;
    shape.box = {argc, argc};
    return static_cast<int>(shape.sum_areas({argc, 2}));
}
// NOLINTEND(misc-non-private-member-variables-in-classes)
