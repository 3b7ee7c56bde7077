// The rules that match a stored type with the current one, for both records and Cereal trees:
// renames, dropped fields, upgrades and the alternatives of variants.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

module cairn.schema:type_rules;

import cairn;
import :compiled_schema;
import :contexts;
import :serialized_world;
import :text_escape;

namespace cairn::stored {

/// Throws `ErrorCode::mismatch` because `value`, at `path`, is not representable in `type`.
[[noreturn]] void throw_conversion_error(std::string_view path, std::string_view value,
                                         std::string_view type) {
    detail::fail(ErrorCode::mismatch,
                 "{} holds {}, which does not fit the current {}; raise its type's version and "
                 "convert it in an upgrade",
                 quote_name(path), value, type);
}

/// The rules of one type. Each error names the schema call that would resolve it.
struct TypeRules {
    [[nodiscard]] std::uint32_t get_version() const {
        return binding != nullptr ? binding->declaration->version : 1;
    }

    [[nodiscard]] std::span<const RenameRule> get_renames() const {
        return binding != nullptr ? binding->declaration->renames : std::span<const RenameRule>{};
    }

    /// Returns the name that one rename gives to the field `stored_name`, or null.
    [[nodiscard]] const std::string* find_new_name(std::string_view stored_name) const {
        const std::span<const RenameRule> renames = get_renames();
        const auto found = std::ranges::find(renames, stored_name, &RenameRule::from);
        return found != renames.end() ? &found->to : nullptr;
    }

    /// Returns whether the field `stored_name` is dropped, under that name or a later one.
    [[nodiscard]] bool is_dropped(std::string_view stored_name) const {
        const std::string* new_name = find_new_name(stored_name);
        return binding != nullptr &&
               (std::ranges::contains(binding->declaration->dropped_fields, stored_name) ||
                (new_name != nullptr && is_dropped(*new_name)));
    }

    /// Reports the field `stored_name` of the value at `path` as dropped. Throws
    /// `ErrorCode::mismatch` if no rule drops it.
    void drop_field(const std::string& path, std::string_view stored_name,
                    ReportBuilder& report) const {
        if (!is_dropped(stored_name)) {
            detail::fail(ErrorCode::mismatch,
                         "{0} was saved with the field {1}, which its type lacks; write "
                         "{2}.dropped({1}) or .renamed({1}, \"...\")",
                         quote_name(path), quote_name(stored_name), format_add_call());
        }
        report.dropped.insert(detail::format_text("{}.{}", path, stored_name));
    }

    /// Returns the upgrade from `stored_version`, which is not the current version, and reports
    /// `path` as upgraded. Throws `ErrorCode::newer_version` or `mismatch` if there is none.
    const UpgradeStep& require_upgrade(std::uint64_t stored_version, const std::string& path,
                                       ReportBuilder& report) const {
        if (const auto* step = binding ? binding->find_upgrade_step(stored_version) : nullptr) {
            report.upgraded.insert(path);
            return *step;
        }
        const bool is_newer = stored_version > get_version();
        detail::fail(is_newer ? ErrorCode::newer_version : ErrorCode::mismatch,
                     "{} was saved at version {}, but this game has version {}; {}",
                     quote_name(path), stored_version, get_version(),
                     is_newer ? std::string{"it needs a newer game"}
                              : detail::format_text("write {}.upgrade<Old>({}, ...)",
                                                    format_add_call(), stored_version));
    }

    /// Returns the source text of the `schema.add` call that a missing rule belongs on.
    [[nodiscard]] std::string format_add_call() const {
        return binding != nullptr
                   ? detail::format_text("schema.add<{}>({})", binding->declaration->type->name,
                                         quote_name(binding->stored.name))
                   : detail::format_text("schema.add<{}>(\"...\")",
                                         type_name.empty() ? "ItsType" : type_name);
    }

    const Binding* binding = nullptr; ///< Null if the type has no rules, and so has version 1.
    std::string_view type_name = {};  ///< Its C++ name, if known, for when `binding` is null.
};

/// Returns the index in `record` of the field that was stored as `name`, after any renames.
std::optional<std::size_t> find_current_field(const Shape& record, std::string_view name,
                                              const TypeRules& rules) {
    const auto found = std::ranges::find(record.fields, name, &ShapeField::name);
    if (found != record.fields.end()) {
        return found - record.fields.begin();
    }
    const std::string* new_name = rules.find_new_name(name);
    return new_name != nullptr ? find_current_field(record, *new_name, rules) : std::nullopt;
}

/// Throws `ErrorCode::mismatch` because the value at `path` has grown, and has no default.
[[noreturn]] void throw_missing_default(std::string_view path) {
    detail::fail(ErrorCode::mismatch,
                 "{} was saved with fewer fields or elements, and its type has no default "
                 "constructor; pass a default value to schema.add, or use version and upgrade",
                 quote_name(path));
}

/// How the shapes of two alternatives compare.
enum class Similarity {
    different,
    same_but_opaque, ///< Both are tags or trees, whose shapes do not identify their types.
    same,
};

/// Returns the current index of each stored alternative, or nothing if it is removed or ambiguous.
/// They are matched by label, then by `compare`. An unmatched one retains its index if that is
/// unused, since its type may have been renamed or changed.
std::vector<std::optional<std::size_t>>
match_alternatives(std::span<const std::string_view> stored_labels,
                   std::span<const std::string_view> current_labels,
                   const std::function<Similarity(std::size_t, std::size_t)>& compare) {
    std::vector<std::optional<std::size_t>> targets(stored_labels.size());
    std::vector<bool> is_matched(current_labels.size());
    // Pairs the unmatched alternatives that have the same index and satisfy `matches`.
    const auto match_by_index = [&](auto matches) {
        for (std::size_t index = 0; index < std::min(targets.size(), is_matched.size()); ++index) {
            if (!targets[index] && !is_matched[index] && matches(index, index)) {
                targets[index] = index;
                is_matched[index] = true;
            }
        }
    };
    // Pairs the unmatched alternatives that satisfy `matches` with each other and with no other.
    const auto match_unique = [&](auto matches) {
        std::vector<std::vector<std::size_t>> candidates(is_matched.size());
        std::vector<std::size_t> candidate_counts(targets.size());
        for (std::size_t stored = 0; stored < targets.size(); ++stored) {
            for (std::size_t current = 0; current < is_matched.size(); ++current) {
                if (!targets[stored] && !is_matched[current] && matches(stored, current)) {
                    candidates[current].push_back(stored);
                    ++candidate_counts[stored];
                }
            }
        }
        for (std::size_t current = 0; current < candidates.size(); ++current) {
            if (candidates[current].size() == 1 && candidate_counts[candidates[current][0]] == 1) {
                targets[candidates[current][0]] = current;
                is_matched[current] = true;
            }
        }
    };
    const auto has_same_label = [&](std::size_t stored, std::size_t current) {
        return !stored_labels[stored].empty() && stored_labels[stored] == current_labels[current];
    };
    const auto has_same_shape = [&](std::size_t stored, std::size_t current) {
        return compare(stored, current) != Similarity::different;
    };
    const auto has_both = [&](std::size_t stored, std::size_t current) {
        return has_same_label(stored, current) && has_same_shape(stored, current);
    };
    match_by_index(has_both);
    match_unique(has_both);
    match_by_index(has_same_label);
    match_unique(has_same_label);
    match_by_index(has_same_shape);
    match_unique([&](std::size_t stored, std::size_t current) {
        return stored_labels[stored].empty() ? has_same_shape(stored, current)
                                             : compare(stored, current) == Similarity::same;
    });
    // An alternative whose label occurs several times in the current variant is ambiguous.
    match_by_index([&](std::size_t stored, std::size_t) {
        return stored_labels[stored].empty() ||
               std::ranges::count(current_labels, stored_labels[stored]) < 2;
    });
    return targets;
}

/// Throws `ErrorCode::mismatch` because the variant at `path` has lost the alternative `index`.
[[noreturn]] void throw_missing_alternative(std::string_view path, std::uint64_t index,
                                            std::string_view label) {
    const std::string suffix = label.empty() ? "" : detail::format_text(" ({})", quote_name(label));
    throw_conversion_error(path, detail::format_text("alternative {}{}", index, suffix), "variant");
}

} // namespace cairn::stored
