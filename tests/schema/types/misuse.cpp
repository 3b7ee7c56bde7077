// Types that cannot be saved. check_errors.cmake expects exactly one error for each, which matches
// its comment.
#include <boost/describe/class.hpp>
#include <glm/vec2.hpp>

#include <memory>
#include <string_view>
#include <vector>

import cairn.schema;

struct Base {
    int x;
};

// Error: the field Inventory.items.owner .*Base ?\*. is a raw pointer. hold a cairn::Entity
struct Item {
    Base* owner;
};
struct Inventory {
    std::vector<Item> items;
};

// Error: Referrer..member 2, after count.* is a reference. hold a value
struct Referrer {
    int count;
    Base& base;
};

// Error: Constant.id .* is const .* remove
struct Constant {
    const int id = 0;
};

// Error: Wide.mass .* more than 64 bits.* use a double
struct Wide {
    long double mass;
};

// Error: Flags..member 2, after level. is a bit-field.* cairn::StoredAs
struct Flags {
    int level;
    unsigned hidden : 1;
};

// Error: Message.payload .* union.* std::variant
union Payload {
    int number;
    float real;
};
struct Message {
    Payload payload;
};

// Error: Derived: it adds fields to a base class.* BOOST_DESCRIBE_STRUCT
struct Derived : Base {
    int y;
};

// Error: Constructed: it has a constructor.* BOOST_DESCRIBE_STRUCT
struct Constructed {
    explicit Constructed(int initial = 0) : value{initial} {}
    int value;
};

// Error: Secret: it has private members.* BOOST_DESCRIBE_CLASS
class Secret {
public:
    [[nodiscard]] int get_value() const { return value_; }

private:
    int value_ = 0;
};

// Error: Label.text .* is a standard type .* cairn::StoredAs
struct Label {
    std::string_view text;
};

// Error: Sharing.pointer .* is a smart pointer.* <cairn/cereal.hpp>
struct Sharing {
    std::shared_ptr<int> pointer;
};

// Error: Facade: in a member that its Fields list.* incomplete type. include
struct Impl;
struct Facade {
    Facade(Facade&&) noexcept;
    ~Facade();
    std::unique_ptr<Impl> impl;
};
template <>
struct cairn::Fields<Facade> {
    static void visit(auto& facade, auto&& field) { field("impl", facade.impl); }
};

// Error: CerealMember: it has Cereal functions. #include <cairn/cereal.hpp>
struct CerealMember {
    int x;

private:
    void serialize(auto& archive) { archive(x); }
};

// Error: CerealFree: it has Cereal functions
struct CerealFree {
    int x;
};
namespace cereal {
void serialize(auto& archive, CerealFree& value, unsigned) {
    archive(value.x);
}
} // namespace cereal

// Error: Transform.position .* #include <cairn/glm.hpp>
struct Transform {
    glm::vec2 position;
};

// Error: OneWay: it has an invalid cairn::StoredAs.* from_stored
struct OneWay {
    int x;
};
template <>
struct cairn::StoredAs<OneWay> {
    static int to_stored(OneWay value) { return value.x; }
};

// Error: Rings.radii .Radius. has no default constructor.* pass a default value
struct Radius {
    explicit Radius(float initial) : meters{initial} {}
    float meters;
};
BOOST_DESCRIBE_STRUCT(Radius, (), (meters))
struct Rings {
    std::vector<Radius> radii;
};

// GNU error: Packet.size is in a packed struct.* remove the packed attribute
struct [[gnu::packed]] Packet {
    char kind;
    int size;
};

Facade make_facade();

void declare_types(cairn::Schema& schema) {
    schema.add<Inventory>("Inventory");
    schema.add<Referrer>("Referrer");
    schema.add<Constant>("Constant");
    schema.add<Wide>("Wide");
    schema.add<Flags>("Flags");
    schema.add<Message>("Message");
    schema.add<Derived>("Derived");
    schema.add<Constructed>("Constructed");
    schema.add<Secret>("Secret");
    schema.add<Label>("Label");
    schema.add<Sharing>("Sharing");
    schema.add<Facade>("Facade", make_facade);
    schema.add<CerealMember>("CerealMember");
    schema.add<CerealFree>("CerealFree");
    schema.add<Transform>("Transform");
    schema.add<OneWay>("OneWay");
    schema.add<Rings>("Rings");
    schema.add<Packet>("Packet");
}
