// The patch of a JSON value: the hash states of its containers, and the NaNs that are written as
// null.
//
// It holds checksums of the text and of member paths, and never the text itself.
module;

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <boost/crc.hpp>

module cairn.json;

namespace cairn::stored::json {
namespace {

std::uint32_t compute_checksum(std::string_view text) {
    boost::crc_32_type checksum;
    checksum.process_bytes(text.data(), text.size());
    return checksum.checksum();
}

struct NullToken {
    const JsonToken* token;
    std::uint32_t path_checksum;
    bool is_in_array;
};

void collect_nulls(const JsonParser& parser, const JsonToken& token, const boost::crc_32_type& path,
                   bool is_in_array, std::vector<NullToken>& nulls) {
    if (token.kind == JsonToken::Kind::null) {
        nulls.push_back({&token, path.checksum(), is_in_array});
    }
    const bool is_array = token.kind == JsonToken::Kind::array;
    std::uint32_t index = 0;
    for (const JsonToken* child = token.get_first_child(); child != token.get_next_sibling();
         child = child->get_next_sibling(), ++index) {
        boost::crc_32_type child_path = path;
        const std::uint32_t segment =
            is_array ? index : compute_checksum(parser.get_text(*child++));
        child_path.process_bytes(&segment, sizeof segment);
        collect_nulls(parser, *child, child_path, is_in_array || is_array, nulls);
    }
}

/// Returns the nulls in `root`, in document order.
std::vector<NullToken> list_nulls(const JsonParser& parser, const JsonToken& root) {
    std::vector<NullToken> nulls;
    collect_nulls(parser, root, boost::crc_32_type{}, false, nulls);
    return nulls;
}

/// Finds the token of each NaN: by index in unchanged text, and by path in edited text.
void resolve_nans(ByteReader& in, std::uint64_t nan_count, const std::vector<NullToken>& nulls,
                  ResolvedJsonPatch& resolved) {
    // After an edit, an array's other nulls may have shifted to the index of a NaN.
    const std::uint64_t null_count = in.read_varint();
    const bool may_have_shifted = null_count != nan_count && null_count != nulls.size();
    std::unordered_map<std::uint32_t, const JsonToken*> nulls_by_path;
    for (const NullToken& null : nulls) {
        if (!resolved.is_unchanged && !(null.is_in_array && may_have_shifted)) {
            nulls_by_path.emplace(null.path_checksum, null.token);
        }
    }
    for (; nan_count > 0; --nan_count) {
        const std::uint64_t null_index = in.read_varint();
        const auto by_path = nulls_by_path.find(in.read_scalar<std::uint32_t>());
        resolved.fallback_nan = in.read_scalar<double>();
        if (resolved.is_unchanged && null_index < nulls.size()) {
            resolved.nans.emplace(nulls[null_index].token, *resolved.fallback_nan);
        } else if (by_path != nulls_by_path.end()) {
            resolved.nans.emplace(by_path->second, *resolved.fallback_nan);
        }
    }
}

} // namespace

std::string encode_json_patch(const JsonOutput& json, JsonParser& parser) {
    if (!json.needs_patch()) {
        return {};
    }
    ByteWriter out;
    out.write_scalar(compute_checksum(json.text));
    out.write_varint(json.hash_states.size());
    for (const auto& [container_index, state] : json.hash_states) {
        out.write_varint(container_index);
        out.write_string(as_text(state));
    }
    out.write_varint(json.nans.size());
    if (!json.nans.empty()) {
        const std::vector<NullToken> nulls = list_nulls(parser, parser.parse(json.text));
        out.write_varint(nulls.size());
        for (const auto& [null_index, value] : json.nans) {
            out.write_varint(null_index);
            out.write_scalar(nulls[null_index].path_checksum);
            out.write_scalar(value);
        }
    }
    return std::string{as_text(out.view())};
}

ResolvedJsonPatch resolve_json_patch(const JsonInput& json, const JsonParser& parser,
                                     const JsonToken& root) {
    ByteReader in{as_byte_view(json.patch)};
    ResolvedJsonPatch resolved{.is_unchanged =
                                   in.read_scalar<std::uint32_t>() == compute_checksum(json.text)};
    for (std::uint64_t state_count = in.read_varint(); state_count > 0; --state_count) {
        const std::uint64_t container_index = in.read_varint();
        if (const ByteView state = read_hash_state(in); resolved.is_unchanged) {
            resolved.hash_states.emplace(container_index, state);
        }
    }
    if (const std::uint64_t nan_count = in.read_varint(); nan_count != 0) {
        resolve_nans(in, nan_count, list_nulls(parser, root), resolved);
    }
    return resolved;
}

} // namespace cairn::stored::json
