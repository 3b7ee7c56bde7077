// Converts stored scalars to the current types: numbers if they are representable, enums by name.
module;

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

module cairn.schema:scalar_conversion;

import cairn;
import :byte_stream;
import :codecs;
import :contexts;
import :enumerators;
import :floats;
import :limits;
import :serialized_world;
import :text_escape;
import :type_rules;
import :value_ops;

namespace cairn::stored {

/// A pointer to values that are `stride` bytes apart.
template <class Byte>
struct StridedPointer {
    [[nodiscard]] inline Byte* at(std::size_t index) const { return first + index * stride; }
    inline StridedPointer operator+(std::size_t offset) const { return {first + offset, stride}; }

    Byte* first;
    std::size_t stride;
};
using StridedInput = StridedPointer<const std::byte>;
using StridedOutput = StridedPointer<std::byte>;

/// Converts `count` numbers. Throws `ErrorCode::mismatch`, naming `path`, if one does not fit.
using NumberConverter = void (*)(StridedInput from, StridedOutput to, std::size_t count,
                                 std::string_view path);

/// An integer must convert exactly. A float may be rounded, but not to infinity.
template <Scalar To, Scalar From>
inline std::optional<To> try_convert_number(From value) {
    using Limits = std::numeric_limits<To>;
    if constexpr (std::same_as<From, To> || std::same_as<From, bool>) {
        return static_cast<To>(value);
    } else if constexpr (std::same_as<To, bool>) {
        return value == 0 || value == 1 ? std::optional{value == 1} : std::nullopt;
    } else if constexpr (std::integral<From> && std::integral<To>) {
        return std::in_range<To>(value) ? std::optional{static_cast<To>(value)} : std::nullopt;
    } else if constexpr (std::integral<From>) {
        const auto real = static_cast<To>(value);
        const bool is_exact = std::numeric_limits<From>::digits <= Limits::digits ||
                              try_convert_number<From>(real) == value;
        return is_exact ? std::optional{real} : std::nullopt;
    } else if constexpr (std::integral<To>) {
        constexpr From exclusive_max = static_cast<From>(To{1} << (Limits::digits - 1)) * 2;
        const bool is_exact = value >= static_cast<From>(Limits::min()) && value < exclusive_max &&
                              static_cast<From>(static_cast<To>(value)) == value;
        return is_exact ? std::optional{static_cast<To>(value)} : std::nullopt;
    } else if constexpr (std::same_as<To, double>) {
        return std::isnan(value) ? widen_float(value) : value;
    } else {
        return std::fabs(value) <= Limits::max() ? static_cast<float>(value) : narrow_double(value);
    }
}

template <Scalar From, Scalar To>
void convert_numbers(StridedInput from, StridedOutput to, std::size_t count,
                     std::string_view path) {
    for (std::size_t index = 0; index < count; ++index) {
        From value;
        std::memcpy(&value, from.at(index), sizeof value);
        const std::optional<To> result = try_convert_number<To>(value);
        if (!result) [[unlikely]] {
            throw_conversion_error(path, detail::format_text("{}", +value),
                                   get_kind_name(Codec<To>::kind));
        }
        std::memcpy(to.at(index), &*result, sizeof *result);
    }
}

/// Returns null unless both kinds are numbers or bools.
NumberConverter find_number_converter(ShapeKind from, ShapeKind to) {
    if (from > ShapeKind::float64 || to > ShapeKind::float64) {
        return nullptr;
    }
    return visit_number_type(from, [to]<class From>(From) {
        return visit_number_type(
            to, []<class To>(To) -> NumberConverter { return &convert_numbers<From, To>; });
    });
}

/// The current enum in which stored names are looked up.
struct EnumTarget {
    /// Returns the enumerator for `stored_name`, after any renames, or null.
    [[nodiscard]] const Enumerator* find_current(std::string_view stored_name) const {
        if (const Enumerator* found = find_enumerator(enumerators, stored_name)) {
            return found;
        }
        const std::string* new_name = rules.find_new_name(stored_name);
        const Enumerator* renamed = new_name != nullptr ? find_current(*new_name) : nullptr;
        if (renamed != nullptr) {
            report->renamed.insert(detail::format_text("{}.{}", path, renamed->name));
        }
        return renamed;
    }

    Enumerators enumerators = {};
    TypeRules rules = {};
    std::string path = {};
    ReportBuilder* report = nullptr;
};

/// Returns the union of `unnamed_bits` and the current values of the stored `names`. A dropped name
/// adds no bits. Throws `ErrorCode::mismatch` if a name no longer exists, or if it is part of a
/// union and no longer a single bit.
std::int64_t resolve_enum_names(std::span<const std::string_view> names, std::int64_t unnamed_bits,
                                const EnumTarget& target) {
    const bool is_union = names.size() > 1 || unnamed_bits != 0;
    std::int64_t value = unnamed_bits;
    for (const std::string_view name : names) {
        if (const Enumerator* current = target.find_current(name)) {
            if (is_union && !is_single_bit(current->value) && !is_flag_set(target.enumerators)) {
                throw_conversion_error(
                    target.path, detail::format_text("a union with the flag {}", quote_name(name)),
                    detail::format_text("enum, in which that is {} and not a single bit",
                                        current->value));
            }
            value |= current->value;
        } else if (target.rules.is_dropped(name)) {
            target.report->dropped.insert(detail::format_text("{}.{}", target.path, name));
        } else {
            detail::fail(ErrorCode::mismatch,
                         "{0} holds the enumerator {1}, which its enum lacks; write "
                         "{2}.renamed({1}, \"...\") or, for a flag, .dropped({1}). If its value is "
                         "now outside -128 to 127, list it in BOOST_DESCRIBE_ENUM",
                         quote_name(target.path), quote_name(name), target.rules.format_add_call());
        }
    }
    return value;
}

/// Returns the current value for `text`, which `format_enum_value` wrote into a tree.
std::int64_t resolve_enum_text(std::string_view text, const EnumTarget& target) {
    std::int64_t unnamed_bits = 0;
    const std::vector<std::string_view> names = split_enum_names(text, unnamed_bits);
    if (names.empty()) {
        throw_conversion_error(target.path, "a string without a name", "enum");
    }
    return resolve_enum_names(names, unnamed_bits, target);
}

/// The conversion of one stored enum. Both lists of enumerators must outlive it.
class EnumMapping {
public:
    EnumMapping(Enumerators stored, EnumTarget target)
        : stored_{stored}, target_{std::move(target)} {
        for (const auto& [name, value] : stored_) {
            const Enumerator* current = target_.find_current(name);
            is_identity_ = is_identity_ && current != nullptr && current->value == value;
            if (current != nullptr && current->value != value) {
                reassigned_values_.push_back(current->value);
            }
        }
    }

    /// Whether every stored enumerator still has its value, so that values need no mapping.
    [[nodiscard]] bool is_identity() const noexcept { return is_identity_; }

    /// Returns the current value for the stored `value`, or throws `ErrorCode::mismatch`.
    inline std::int64_t map_value(std::int64_t value) {
        if (static_cast<std::uint64_t>(value) < small_cache_.size()) {
            std::optional<std::int64_t>& cached = small_cache_[static_cast<std::size_t>(value)];
            return cached ? *cached : cached.emplace(resolve_value(value));
        }
        if (const auto cached = large_cache_.find(value); cached != large_cache_.end()) {
            return cached->second;
        }
        const std::int64_t current = resolve_value(value);
        if (large_cache_.size() < limits::enumerators) {
            large_cache_.emplace(value, current);
        }
        return current;
    }

private:
    [[nodiscard]] std::int64_t resolve_value(std::int64_t value) const {
        const Enumerators aliases = find_enumerators(stored_, value);
        for (const Enumerator& alias : aliases) {
            if (const Enumerator* current = target_.find_current(alias.name)) {
                return current->value;
            }
        }
        // The name of a union, such as `all`, may be removed while its flags remain.
        if (aliases.empty() ||
            (is_flag_set(stored_) && !target_.rules.is_dropped(aliases.front().name))) {
            if (const FlagUnion flags = split_flags(stored_, value); !flags.names.empty()) {
                for (const std::int64_t reassigned : reassigned_values_) {
                    if (is_single_bit(reassigned) && (flags.unnamed_bits & reassigned) != 0) {
                        check_unnamed_value(reassigned);
                    }
                }
                return resolve_enum_names(flags.names, flags.unnamed_bits, target_);
            }
        }
        if (aliases.empty()) {
            check_unnamed_value(value);
            return value;
        }
        const std::string_view name = aliases.front().name;
        return resolve_enum_names({&name, 1}, 0, target_);
    }

    /// An unnamed `value` retains its number. Throws if that would change its meaning.
    void check_unnamed_value(std::int64_t value) const {
        if (std::ranges::contains(reassigned_values_, value)) {
            const std::string name = find_enumerators(target_.enumerators, value).front().name;
            throw_conversion_error(
                target_.path, detail::format_text("the unnamed value {}", value),
                detail::format_text("enum, in which that is {}", quote_name(name)));
        }
        constexpr std::int64_t max_reflected = 127; // The highest that magic_enum names by default.
        if (value > max_reflected && !find_enumerators(stored_, max_reflected).empty() &&
            !find_enumerators(stored_, max_reflected - 1).empty() && !reassigned_values_.empty()) {
            throw_conversion_error(
                target_.path,
                detail::format_text("the value {}, saved without a name because it is above {}",
                                    value, max_reflected),
                "enum, whose values have changed");
        }
    }

    Enumerators stored_;
    EnumTarget target_;
    bool is_identity_ = true;
    std::vector<std::int64_t> reassigned_values_; ///< The current values of renumbered enumerators.
    std::array<std::optional<std::int64_t>, 128> small_cache_{};
    std::unordered_map<std::int64_t, std::int64_t> large_cache_;
};

} // namespace cairn::stored
