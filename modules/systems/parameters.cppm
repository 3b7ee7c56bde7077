// The parameters of a system: row parameters, and those that the schedule injects.
module;

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

export module cairn.systems:parameters;

import cairn;

export namespace cairn {

/// A system parameter that points to the resource `T`. `Res<const T>` is read-only. If the resource
/// is missing, the system is not called, and the schedule throws `ErrorCode::missing_resource`.
template <MaybeConstComponent T>
class Res {
public:
    explicit Res(T& value) noexcept : value_{std::addressof(value)} {}

    T& operator*() const noexcept { return *value_; }
    T* operator->() const noexcept { return value_; }

private:
    T* value_;
};

} // namespace cairn

export namespace cairn::detail {

/// How the schedule injects a parameter of type `T`. The primary template is a row parameter.
template <class T>
struct InjectedParameter {
    static constexpr bool is_pure = true;

    static void* find_address(World& /*world*/, Commands& /*commands*/) noexcept { return nullptr; }
};

template <class T>
struct InjectedParameter<Res<T>> {
    static constexpr bool is_pure = std::is_const_v<T>;

    static void* find_address(World& world, Commands& /*commands*/) {
        return std::addressof(world.resource<std::remove_const_t<T>>());
    }
    static Res<T> make_argument(void* address) noexcept {
        return Res<T>{*static_cast<T*>(address)};
    }
};

template <class T>
    requires std::is_same_v<T, World> || std::is_same_v<T, Commands>
struct InjectedParameter<T> {
    static constexpr bool is_pure = false;

    static void* find_address(World& world, Commands& commands) noexcept {
        return std::is_same_v<T, World> ? static_cast<void*>(&world) : &commands;
    }
    static T& make_argument(void* address) noexcept { return *static_cast<T*>(address); }
};

template <class P>
using Injector = InjectedParameter<std::remove_cvref_t<P>>;

template <class P>
concept IsInjected = requires { Injector<P>::make_argument(nullptr); };

template <class P>
concept IsTermParameter = !IsInjected<P> && !std::is_same_v<std::remove_cvref_t<P>, Entity>;

/// The query term for the row parameter `P`.
template <class P>
using ParameterTerm = std::conditional_t<
    std::is_pointer_v<std::remove_reference_t<P>>, std::remove_cvref_t<P>,
    std::conditional_t<std::is_lvalue_reference_v<P>, std::remove_reference_t<P>, const P>>;

/// Returns the first argument of type `P`.
template <class P, class First, class... Rest>
inline P&& select_row_argument(First&& first, Rest&&... rest) noexcept {
    if constexpr (std::is_same_v<P&&, First&&>) {
        return std::forward<First>(first);
    } else {
        return detail::select_row_argument<P>(std::forward<Rest>(rest)...);
    }
}

/// The addresses of the injected arguments during one run, by parameter index.
template <std::size_t Count>
struct InjectedAddresses {
    void* values[Count + 1] = {};
};

/// `F` with its injected parameters bound, so that a query can call it with the row parameters.
template <class F, class AllParameters, class RowParameters, class Indexes>
struct BoundFunction;

template <class F, class... Ps, class... Rs, std::size_t... Is>
struct BoundFunction<F, TypePack<Ps...>, TypePack<Rs...>, std::index_sequence<Is...>> {
    inline void operator()(Rs... row) const {
#ifdef __clang__
        [[clang::always_inline]]
#endif
        // NOLINTNEXTLINE(bugprone-use-after-move): each parameter selects a different value.
        function(get_argument<Ps>(addresses.values[Is], std::forward<Rs>(row)...)...);
    }

    template <class P>
    static inline decltype(auto) get_argument([[maybe_unused]] void* address,
                                              [[maybe_unused]] Rs&&... row) noexcept {
        if constexpr (IsInjected<P>) {
            return Injector<P>::make_argument(address);
        } else {
            return detail::select_row_argument<P>(std::forward<Rs>(row)...);
        }
    }

    F& function;
    InjectedAddresses<sizeof...(Ps)> addresses;
};

/// The properties of a system with the parameters `Ps`.
template <class... Ps>
struct SystemSignature {
    using RowParameters = decltype((TypePack<>{} | ... | PackIf<!IsInjected<Ps>, Ps>{}));
    using Terms = decltype((TypePack<>{} | ... | PackIf<IsTermParameter<Ps>, ParameterTerm<Ps>>{}));
    using Addresses = InjectedAddresses<sizeof...(Ps)>;

    static constexpr bool takes_rows = (!IsInjected<Ps> || ...);
    static constexpr bool is_pure = (Injector<Ps>::is_pure && ...);

    template <class F>
    static constexpr bool is_invocable = std::is_invocable_v<F&, Ps...>;

    /// Throws `ErrorCode::missing_resource`.
    static Addresses find_addresses([[maybe_unused]] World& world,
                                    [[maybe_unused]] Commands& commands) {
        return {{Injector<Ps>::find_address(world, commands)...}};
    }

    template <class F>
    static inline decltype(auto) bind(F& function,
                                      [[maybe_unused]] const Addresses& addresses) noexcept {
        if constexpr ((IsInjected<Ps> || ...)) {
            return BoundFunction<F, TypePack<Ps...>, RowParameters, std::index_sequence_for<Ps...>>{
                function, addresses};
        } else {
            return function;
        }
    }
};

template <class F>
consteval auto deduce_signature() {
    if constexpr (HasSignature<F>) {
        return
            []<class... Ps>(TypePack<Ps...>) { return SystemSignature<Ps...>{}; }(Parameters<F>{});
    } else {
        return SystemSignature<>{};
    }
}

/// The signature of the function `F`. A generic function has no injected parameters.
template <class F>
using SignatureOf = decltype(detail::deduce_signature<F>());

/// Returns the query whose terms are the row parameters of `F`.
template <class F>
auto deduce_query(World& world) {
    static_assert(HasSignature<F>,
                  "a query cannot be deduced from a generic or overloaded function; "
                  "declare its parameter types, or pass a query");
    return [&]<class... Ts>(TypePack<Ts...>) {
        return world.query<Ts...>();
    }(typename SignatureOf<F>::Terms{});
}

} // namespace cairn::detail
