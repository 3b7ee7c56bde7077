// Inspects a type through its model: its default value, enumerators, nested types and layout.
module;

#include <cairn/bridge.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

module cairn.schema:type_parts;

import cairn;
import :codec_streams;
import :serialized_world;
import :type_model;

namespace cairn::stored {

void ValueOps::construct_values(Decoder* in, void* memory, std::size_t count, const FieldPath& path,
                                DecodeProgress& progress) const {
    if (in != nullptr) {
        decode(*in, memory, count, path, progress);
    } else if (given_default != nullptr) {
        for (; progress.constructed_count < count; ++progress.constructed_count) {
            given_default->construct(static_cast<std::byte*>(memory) +
                                     progress.constructed_count * size);
        }
    } else if (construct != nullptr) {
        construct(memory, count, progress);
    } else {
        path.throw_mismatch("was saved without values, and its type has no default constructor; "
                            "pass a default value to schema.add");
    }
}

/// Owns a `T{}` of the type that `ops` describes.
class DefaultValue {
public:
    explicit DefaultValue(const ValueOps& ops) : ops_{ops}, memory_{ops.size, ops.alignment} {
        // A constructor may skip a member, and indeterminate bytes must not reach a file.
        std::memset(memory_.data(), 0, ops.size);
        DecodeProgress progress;
        ops.construct_values(nullptr, memory_.data(), 1, {}, progress);
    }
    DefaultValue(const DefaultValue&) = delete;
    DefaultValue& operator=(const DefaultValue&) = delete;
    ~DefaultValue() { ops_.destroy(get(), 1); }

    [[nodiscard]] void* get() const noexcept { return memory_.data(); }

private:
    const ValueOps& ops_;
    detail::AlignedBuffer memory_;
};

void encode_default_value(Encoder& out, const ValueOps& ops) {
    ops.encode(out, DefaultValue{ops}.get(), 1);
}

/// Returns `names` as enumerators: sorted stably by value, with only the first of each name.
std::vector<Enumerator> sort_enumerators(bridge::EnumNames names) {
    std::vector<Enumerator> enumerators;
    std::set<std::string_view> distinct_names;
    for (const auto& [name, value] : names) {
        if (distinct_names.insert(name).second) {
            enumerators.push_back({std::string{name}, value});
        }
    }
    std::stable_sort(
        enumerators.begin(), enumerators.end(),
        [](const Enumerator& left, const Enumerator& right) { return left.value < right.value; });
    return enumerators;
}

/// A field of a record, an alternative of a variant, or an element type.
struct TypePart {
    std::string name;
    ModelFactory model_factory;
    std::uintptr_t offset; ///< Of a field, in bytes.
};

struct PartList {
    void* sample = nullptr;
    std::vector<TypePart> parts = {};
};

void add_part(PartList& parts, ModelFactory model_factory, std::string_view name,
              const void* member) {
    parts.parts.push_back({std::string{name}, model_factory,
                           reinterpret_cast<std::uintptr_t>(member) -
                               reinterpret_cast<std::uintptr_t>(parts.sample)});
}

std::vector<TypePart> list_type_parts(const TypeModel& model) {
    if (model.underlying_model_factory != nullptr) {
        return list_type_parts(model.underlying_model_factory());
    }
    if (model.list_parts == nullptr) {
        return {};
    }
    // `Fields` may list the members in any order, so only an object reveals their offsets. Without
    // a default, its memory suffices for that.
    std::optional<DefaultValue> sample;
    std::optional<detail::AlignedBuffer> memory;
    PartList list;
    if (model.kind == ShapeKind::record && model.default_ops.has_default()) {
        list.sample = sample.emplace(model.default_ops).get();
    } else if (model.kind == ShapeKind::record) {
        list.sample =
            std::memset(memory.emplace(model.size, model.alignment).data(), 0, model.size);
    }
    model.list_parts(list, list.sample);
    return std::move(list.parts);
}

EncodingLayout measure_record(const TypeModel& model, bool is_trivially_copyable) {
    EncodingLayout record{
        .min_size = 0, .matches_memory = true, .mirrors_memory = is_trivially_copyable};
    for (const TypePart& part : list_type_parts(model)) {
        EncodingLayout field = part.model_factory().get_layout();
        record.mirrors_memory = record.mirrors_memory && field.mirrors_memory &&
                                part.offset == record.min_size && part.offset < model.size;
        record.matches_memory = record.matches_memory && field.matches_memory;
        record.has_bools = record.has_bools || field.has_bools;
        record.has_invariants = record.has_invariants || field.has_invariants;
        record.min_size += field.min_size;
    }
    record.mirrors_memory = record.mirrors_memory && record.min_size == model.size;
    record.matches_memory = record.matches_memory && record.mirrors_memory;
    return record;
}

/// Returns whether the fields of a record leave no bytes of it out, other than the padding that
/// their alignment requires.
bool covers_memory(const TypeModel& model) {
    std::size_t end = 0;
    for (const TypePart& part : list_type_parts(model)) {
        const TypeModel field = part.model_factory();
        if (part.offset < end || part.offset - end >= field.alignment) {
            return false;
        }
        end = part.offset + field.size;
    }
    return model.size - end < model.alignment;
}

} // namespace cairn::stored
