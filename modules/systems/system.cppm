// Type-erased systems, and the typed instances that are compiled in the user's translation unit.
module;

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

export module cairn.systems:system;

import cairn;
import :kernel;
import :parameters;

export namespace cairn::detail {

struct ErasedSystem {
    void* instance = nullptr;
    /// Runs a system that is not pure. For a pure one, only looks up its resources.
    void (*start)(void* instance, World& world, Commands& commands) = nullptr;
    /// A pure system has one of these two.
    Kernel kernel = nullptr;
    HierarchyKernel hierarchy_kernel = nullptr;
    const QueryBase* query = nullptr; ///< Null for a `SingleCallSystem`.
    std::size_t term_count = 0;
    bool takes_entity = false;
};

/// A system that is called once per run.
template <class F>
struct SingleCallSystem {
    static void start(void* instance, World& world, Commands& commands) {
        SignatureOf<F>::bind(static_cast<SingleCallSystem*>(instance)->function,
                             SignatureOf<F>::find_addresses(world, commands))();
    }

    ErasedSystem erase_type() noexcept { return {.instance = this, .start = start}; }

    F function;
};

/// A system that is called for each row, in order.
template <class Q, class F>
struct SerialSystem {
    static void start(void* instance, World& world, Commands& commands) {
        SerialSystem& self = *static_cast<SerialSystem*>(instance);
        self.query.each(
            SignatureOf<F>::bind(self.function, SignatureOf<F>::find_addresses(world, commands)));
    }

    ErasedSystem erase_type() noexcept {
        return {.instance = this, .start = start, .query = &query};
    }

    Q query;
    F function;
};

template <class... As>
consteval bool has_entity_argument(TypePack<As...> /*arguments*/) {
    return occurrence_count<EntityArgument, As...> != 0;
}

/// A system that may be called for its rows in any order. `Q` and `F` may be references.
template <class Q, class F>
struct PureSystem {
    using Query = std::remove_cvref_t<Q>;
    using Function = std::remove_cvref_t<F>;
    using Signature = SignatureOf<Function>;

    static_assert(Signature::is_pure, "a pure system cannot take World&, Commands& or a mutable "
                                      "Res; take Res<const T>, or use add");
    static_assert(!HasSignature<Function> || Signature::template is_invocable<const Function>,
                  "threads share a pure system, so it cannot be mutable; use add");

    using Callable = decltype(Signature::bind(std::declval<const Function&>(), {}));
    using RowArguments =
        CheckedArguments<ByRow, DeducedArguments<ByRow, Callable, typename Query::Arguments>>::type;

    static void start(void* instance, World& world, Commands& commands) {
        PureSystem& self = *static_cast<PureSystem*>(instance);
        self.addresses = Signature::find_addresses(world, commands);
        if constexpr (!Query::by_row) {
            auto&& callable = Signature::bind(std::as_const(self.function), self.addresses);
            self.uses_avx2 = can_run_pure_avx2(callable, RowArguments{});
        }
    }

    /// Returns a function that tests a row with the query's predicate, and then runs the system.
    [[nodiscard, gnu::always_inline]] inline auto make_row_visitor() const noexcept {
        return [this, local = addresses] [[gnu::always_inline]] (const auto& row) {
            if (query.predicate()(row)) {
                auto&& callable = Signature::bind(std::as_const(function), local);
                detail::invoke_for_row(callable, row, RowArguments{});
            }
        };
    }

    static void run_chunks(const void* instance, const MatchedChunk* chunks, std::size_t count,
                           ChunkPrefetcher& prefetcher) {
        for (std::size_t i = 0; i < count; ++i) {
            if (chunks[i].row_count != 0) {
                run_chunk(*static_cast<const PureSystem*>(instance), chunks[i], prefetcher);
            }
        }
    }

    [[gnu::always_inline]] static inline void
    run_chunk(const PureSystem& self, const MatchedChunk& chunk, ChunkPrefetcher& prefetcher) {
        if (chunk.bit_source != nullptr) [[unlikely]] {
            run_mixed_chunk(self, chunk);
        } else if constexpr (Query::by_row) {
            const auto columns = detail::make_chunk_columns(chunk, typename Query::Arguments{});
            const auto visit = self.make_row_visitor();
            for (std::size_t row = 0, row_count = chunk.row_count; row < row_count; ++row) {
                if (row % kernel_block_rows == 0) {
                    prefetcher.prefetch_next();
                }
                visit(ChunkRow<decltype(columns)>{columns, row});
            }
        } else {
            auto&& callable = Signature::bind(std::as_const(self.function), self.addresses);
            run_pure_loop(callable, chunk, prefetcher, self.uses_avx2, RowArguments{});
        }
    }

    [[gnu::noinline]] static void run_mixed_chunk(const PureSystem& self,
                                                  const MatchedChunk& chunk) {
        detail::for_each_mixed_row(chunk, typename Query::Arguments{}, self.make_row_visitor());
    }

    static void run_hierarchy(const void* instance, const AddressBlock& rows) {
        detail::for_each_address_row<typename Query::Arguments>(
            rows, static_cast<const PureSystem*>(instance)->make_row_visitor());
    }

    ErasedSystem erase_type() noexcept {
        ErasedSystem system{.instance = this,
                            .start = start,
                            .query = &query,
                            .term_count = Query::term_count,
                            .takes_entity = has_entity_argument(RowArguments{})};
        if constexpr (Query::has_parent_term) {
            system.hierarchy_kernel = run_hierarchy;
        } else {
            system.kernel = run_chunks;
        }
        return system;
    }

    Q query;
    F function;
    Signature::Addresses addresses = {};
    bool uses_avx2 = false;
};

/// A system that owns its instance.
struct OwnedSystem : ErasedSystem {
    std::unique_ptr<void, void (*)(void*)> owner;
};

template <class Instance, class... Members>
OwnedSystem make_owned_system(Members&... members) {
    auto* const instance = new Instance{std::move(members)...};
    return {instance->erase_type(),
            {instance, [](void* erased) { delete static_cast<Instance*>(erased); }}};
}

} // namespace cairn::detail
