// Tracks which loaded binaries provide each component type, and which copies of the type use them.
//
// A binary registers its types from static constructors and unregisters them from static
// destructors, so `dlopen` and `dlclose` update every world without a call from the program.
module;

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

module cairn;

import :owned_type;

namespace cairn::detail {
namespace {

constinit std::atomic<std::uint64_t> registration_count = 1;

} // namespace

// The providers and copies of one type key. Its functions are thread-safe.
class TypeRecord {
public:
    static TypeRecord& find_or_create(TypeKey key) {
        struct RecordTable {
            std::mutex mutex;
            std::unordered_map<TypeKey, TypeRecord> records;
        };
        // Never destroyed, because a static world may be destroyed later.
        static RecordTable& table = *new RecordTable;
        const std::scoped_lock lock{table.mutex};
        return table.records[key];
    }

    // Binds the copies that have no provider to `provider`.
    void add_provider(const ComponentType& provider) {
        const std::scoped_lock lock{mutex_};
        providers_.push_back(&provider);
        ++registration_count;
        for (OwnedType* copy : copies_) {
            bind_if_unloaded(*copy);
        }
    }

    // Binds the copies of `provider` to the oldest remaining provider.
    void remove_provider(const ComponentType& provider) noexcept {
        // Called before locking, because the loader's own lock is held while a plug-in registers.
        const bool is_unloadable = is_in_loaded_binary(&provider);
        const std::scoped_lock lock{mutex_};
        providers_.erase(std::ranges::find(providers_, &provider));
        for (OwnedType* copy : copies_) {
            if (copy->origin == provider.origin && is_unloadable) {
                copy->unload_sequence = registration_count;
                copy->origin = copy->binary = nullptr;
                bind_if_unloaded(*copy);
            }
        }
    }

    // Ensures that the next `add_copy` cannot fail.
    void reserve_copy() {
        const std::scoped_lock lock{mutex_};
        copies_.reserve(copies_.size() + 1);
    }

    void add_copy(OwnedType& copy) {
        copy.is_ambiguous = is_ambiguous();
        const std::scoped_lock lock{mutex_};
        copies_.push_back(&copy);
        copy.record_ = this;
        copy.record_index_ = copies_.size() - 1;
        bind_if_unloaded(copy);
    }

    void remove_copy(OwnedType& copy) noexcept {
        const std::scoped_lock lock{mutex_};
        copies_.back()->record_index_ = copy.record_index_;
        copies_[copy.record_index_] = copies_.back();
        copies_.pop_back();
        copy.record_ = nullptr;
    }

    // Whether one binary has two different providers.
    [[nodiscard]] bool is_ambiguous() {
        const std::scoped_lock lock{mutex_};
        return std::ranges::any_of(providers_, [&](const ComponentType* first) {
            return std::ranges::any_of(providers_, [&](const ComponentType* second) {
                return first->conflicts_with(*second);
            });
        });
    }

private:
    // A copy without a provider keeps its function pointers, because providers are also removed at
    // exit, when the code stays mapped and a static world may still need it.
    void bind_if_unloaded(OwnedType& copy) const noexcept {
        if (copy.unload_sequence != 0 && !providers_.empty()) {
            copy.unload_sequence = 0;
            const ComponentType& provider = *providers_.front();
            copy.relocator = provider.relocator;
            copy.destroyer = provider.destroyer;
            copy.origin = provider.origin;
            copy.binary = provider.binary;
        }
    }

    std::mutex mutex_;
    std::vector<const ComponentType*> providers_;
    std::vector<OwnedType*> copies_;
};

// A plug-in that was loaded later may occupy the same addresses, but it has registered its types.
bool ComponentType::is_process_exiting() const noexcept {
    return unload_sequence == registration_count &&
           is_in_loaded_binary(reinterpret_cast<const void*>(relocator));
}

void ComponentType::abort_if_unloaded() const noexcept {
    if (!is_process_exiting()) {
        std::fprintf(stderr,
                     "cairn: cannot move a value of %.*s, because the plug-in with its move "
                     "constructor is unloaded; remove such values before the unload, or load the "
                     "plug-in again before a structural change\n",
                     static_cast<int>(name.size()), name.data());
        std::abort();
    }
}

bool is_ambiguous_type(const ComponentType& type) {
    return TypeRecord::find_or_create(type.get_key()).is_ambiguous();
}

TypeRegistration::TypeRegistration(const ComponentType& type)
    : type_{&type}, record_{&TypeRecord::find_or_create(type.get_key())} {
    record_->add_provider(type);
}

TypeRegistration::~TypeRegistration() {
    record_->remove_provider(*type_);
}

OwnedType::OwnedType(const ComponentType& type)
    : ComponentType{type}, name_{strip_module_names(type.name)} {
    hash = get_key();
    linked_key = nullptr;
    name = name_;
    if (runtime_type != nullptr) {
        runtime_type_owner_ = runtime_type->shared_from_this();
    }
    if (registration != nullptr) {
        TypeRecord::find_or_create(hash).add_copy(*this);
    }
}

OwnedType::~OwnedType() {
    if (record_ != nullptr) {
        record_->remove_copy(*this);
    }
}

// A plug-in with its own copy of Cairn has its own records, which list no other binary.
void OwnedType::rebind_if_unloaded(const ComponentType& type) {
    if (record_ != nullptr && unload_sequence != 0 && type.registration != nullptr) {
        if (TypeRecord& record = TypeRecord::find_or_create(hash); &record != record_) {
            record.reserve_copy();
            record_->remove_copy(*this);
            record.add_copy(*this);
        }
    }
}

} // namespace cairn::detail
