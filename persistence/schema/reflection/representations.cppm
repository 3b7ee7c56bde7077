// The types that are stored as their object representation, read as another type: durations, time
// points, complex numbers, bitsets and random engines.
module;

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

export module cairn.schema:representations;

import :standard_types;

namespace cairn::stored {

/// The unit of the number in a duration or a time point.
struct TimeUnit {
    std::intmax_t numerator = 0; ///< Of the period in seconds. Zero if there is no unit.
    std::intmax_t denominator = 1;
    std::string_view clock = {}; ///< Empty for a duration.
};

/// A specialization has the `Type` with the same bytes as `T`. If only some of its values are
/// valid, `find_violation` returns what is wrong with one, or null.
template <class T, StandardType = standard_type<T>>
struct Representation {};

template <class T>
using RepresentationOf = typename Representation<T>::Type;

template <class T>
concept HasInvariants =
    requires(const RepresentationOf<T>& stored) { Representation<T>::find_violation(stored); };

template <class T>
    requires std::is_arithmetic_v<typename T::rep>
struct Representation<T, StandardType::duration> {
    using Type = typename T::rep;
    static constexpr TimeUnit unit{T::period::num, T::period::den};
};

/// A user's clock has no stored name, so that its type can be renamed.
template <class Clock>
consteval std::string_view get_clock_name() {
    std::string_view name = get_standard_name(type_name_of<Clock>);
    while (name.starts_with('_')) {
        name.remove_prefix(1);
    }
    return name.empty() ? "custom_clock" : name;
}

template <class T>
    requires std::is_arithmetic_v<typename T::rep>
struct Representation<T, StandardType::time_point> {
    using Type = typename T::rep;
    static constexpr TimeUnit unit{T::period::num, T::period::den,
                                   get_clock_name<typename T::clock>()};
};

template <class T>
struct Representation<T, StandardType::complex> {
    struct Type {
        typename T::value_type real, imag;
    };
};

template <template <std::size_t> class Bitset, std::size_t Size>
struct Representation<Bitset<Size>, StandardType::bitset> {
    static constexpr std::size_t word_count = Size <= 64 ? 1 : (Size + 63) / 64;
    using Type =
        std::conditional_t<word_count == 1, std::uint64_t, std::array<std::uint64_t, word_count>>;

    static const char* find_violation(const Type& words)
        requires(Size != 64 * word_count)
    {
        std::uint64_t last_word = 0;
        if constexpr (word_count == 1) {
            last_word = words;
        } else {
            last_word = words.back();
        }
        return last_word >> Size % 64 == 0 ? nullptr
                                           : "has a bit set beyond the size of its bitset";
    }
};

/// A copy of a bit-field of `Width` bits, which C++26 reflection has found.
template <class T, std::size_t Width>
struct BitField {
    T value;
};

template <class T, std::size_t Width>
struct Representation<BitField<T, Width>, StandardType::other> {
    using Type = T;

    static const char* find_violation(T value)
        requires(Width < 8 * sizeof(T))
    {
        using Integer = typename std::conditional_t<std::is_enum_v<T>, std::underlying_type<T>,
                                                    std::type_identity<T>>::type;
        const auto number = static_cast<std::int64_t>(value);
        const std::int64_t excess = number >> (std::is_signed_v<Integer> ? Width - 1 : Width);
        return excess == 0 || (std::is_signed_v<Integer> && excess == -1)
                   ? nullptr
                   : "holds a value that does not fit its bit-field";
    }
};

// The standard exposes an engine's state only as text, which is large and slow, and whose parser
// accepts an index that is out of bounds. These structs have the members of libstdc++'s engines.
#ifdef __GLIBCXX__

template <class Word, std::size_t Count>
Word merge_bits(const std::array<Word, Count>& words) {
    Word bits = 0;
    for (const Word word : words) {
        bits |= word;
    }
    return bits;
}

inline constexpr const char* invalid_engine_index =
    "is not a valid state of its random engine: its index is out of range";
inline constexpr const char* invalid_engine_word =
    "is not a valid state of its random engine: a number is outside the engine's range";
inline constexpr const char* zero_engine_state =
    "is not a valid state of its random engine: it is zero, from which the engine never advances";

template <class T>
struct Representation<T, StandardType::linear_congruential_engine> {
    using Type = typename T::result_type;

    static const char* find_violation(Type state) {
        return state > T::max()   ? invalid_engine_word
               : state < T::min() ? zero_engine_state
                                  : nullptr;
    }
};

template <class T>
struct Representation<T, StandardType::mersenne_twister_engine> {
    struct Type {
        std::array<typename T::result_type, T::state_size> state;
        std::size_t index;
    };

    static const char* find_violation(const Type& engine) {
        const auto bits = merge_bits(engine.state);
        return engine.index > T::state_size ? invalid_engine_index
               : bits > T::max()            ? invalid_engine_word
               : bits == 0                  ? zero_engine_state
                                            : nullptr;
    }
};

template <class T>
struct Representation<T, StandardType::subtract_with_carry_engine> {
    struct Type {
        std::array<typename T::result_type, T::long_lag> state;
        typename T::result_type carry;
        std::size_t index;
    };

    static const char* find_violation(const Type& engine) {
        const auto bits = merge_bits(engine.state);
        return engine.index >= T::long_lag           ? invalid_engine_index
               : bits > T::max() || engine.carry > 1 ? invalid_engine_word
               : bits == 0 && engine.carry == 0      ? zero_engine_state
                                                     : nullptr;
    }
};

template <class T>
struct Representation<T, StandardType::philox_engine> {
    struct Type {
        std::array<typename T::result_type, T::word_count> counter;
        std::array<typename T::result_type, T::word_count / 2> key;
        std::array<typename T::result_type, T::word_count> output;
        std::uint64_t index;
    };

    static const char* find_violation(const Type& engine) {
        return engine.index >= T::word_count          ? invalid_engine_index
               : merge_bits(engine.output) > T::max() ? invalid_engine_word
                                                      : nullptr;
    }
};

template <class T>
using BaseEngine = std::remove_cvref_t<decltype(std::declval<const T&>().base())>;

template <class T>
    requires HasInvariants<BaseEngine<T>>
struct Representation<T, StandardType::independent_bits_engine> : Representation<BaseEngine<T>> {};

template <class T>
    requires HasInvariants<BaseEngine<T>>
struct Representation<T, StandardType::discard_block_engine> {
    struct Type {
        RepresentationOf<BaseEngine<T>> base;
        std::size_t used;
    };

    static const char* find_violation(const Type& engine) {
        return engine.used > T::used_block
                   ? invalid_engine_index
                   : Representation<BaseEngine<T>>::find_violation(engine.base);
    }
};

template <class T>
    requires HasInvariants<BaseEngine<T>>
struct Representation<T, StandardType::shuffle_order_engine> {
    struct Type {
        RepresentationOf<BaseEngine<T>> base;
        std::array<typename T::result_type, T::table_size> table;
        typename T::result_type last;
    };

    static const char* find_violation(const Type& engine) {
        const auto is_in_range = [](auto number) {
            return number >= T::min() && number <= T::max();
        };
        return is_in_range(engine.last) &&
                       std::all_of(engine.table.begin(), engine.table.end(), is_in_range)
                   ? Representation<BaseEngine<T>>::find_violation(engine.base)
                   : invalid_engine_word;
    }
};

#endif

/// A bitset may have shorter words than its representation.
template <class T>
concept HasRepresentation =
    std::is_trivially_copyable_v<T> &&
    (sizeof(RepresentationOf<T>) == sizeof(T) || standard_type<T> == StandardType::bitset);

} // namespace cairn::stored
