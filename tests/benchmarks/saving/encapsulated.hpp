// A component that only its Cereal function can save.
#pragma once

#include "stores/population.hpp"

#include <cstdint>
#include <string>

namespace bench {

class Encapsulated {
public:
    static Encapsulated make(std::uint32_t n) {
        Encapsulated value;
        value.weight_ = static_cast<float>(n) / 8;
        value.charges_ = n % 100;
        value.rune_ = "rune " + std::to_string(n % 1000);
        return value;
    }
    bool operator==(const Encapsulated&) const = default;

    void serialize(auto& archive) { archive(weight_, charges_, rune_); }

private:
    float weight_ = 0;
    std::uint32_t charges_ = 0;
    std::string rune_;
};

using WithCereal = Shape<Position, Encapsulated>;

} // namespace bench
