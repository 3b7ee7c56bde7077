// Compiles a second copy of a loop for AVX2, which is selected at run time. AVX2 does not enable
// FMA, so both copies round identically.
//
// A 32-byte vector is passed in a register with AVX2, and in memory without it. A function that is
// inlined into the copy would make its own calls with the wrong convention, so the copy is used
// only if the compiler can prove that no call is left after inlining.
module;

#include <cstddef>

export module cairn:cpu_dispatch;

export namespace cairn::detail {

// GCC cannot keep the stack aligned for AVX2 on Windows.
#if defined(__x86_64__) && !defined(__AVX__) && !defined(_WIN32)

/// Whether this build can gain from `run_avx2`.
inline constexpr bool has_avx2_dispatch = true;

/// Returns `value`, which the optimizer can no longer treat as a constant.
template <class T>
[[gnu::always_inline]] inline T make_opaque(T value) noexcept {
    asm("" : "+r"(value));
    return value;
}

/// Whether `Loop::call_once` is free of calls that the optimizer cannot analyze. Any such call
/// might write `marker`, which is then not a constant. `row_count` must be zero, so that nothing is
/// executed. It is false without optimization.
template <class Loop, class F, class... Elements>
[[gnu::noinline, gnu::flatten]] bool is_call_free(F& function, std::size_t row_count,
                                                  Elements*... columns) {
    int marker = 0;
    asm volatile("" : : "r"(&marker) : "memory");
    marker = 1;
    if (row_count != 0) {
        Loop::call_once(function, row_count, columns...);
    }
    const int value = marker;
    return __builtin_constant_p(value) != 0;
}

/// Whether `run_avx2` may run `function` on this processor. The optimizer sees through a call that
/// has no side effects, so an element that may hold a 32-byte vector also rules it out.
template <class Loop, class... Elements, class F>
[[gnu::always_inline]] inline bool can_run_avx2(F& function) {
    return ((__alignof__(Elements) < 32) && ...) && __builtin_cpu_supports("avx2") != 0 &&
           detail::is_call_free<Loop>(function, make_opaque(std::size_t{0}),
                                      make_opaque<Elements*>(nullptr)...);
}

/// Calls `Loop::run`, which must be always inline, compiled for AVX2. GCC drops these attributes
/// from a module, unless the pack `Empty` defers them to the instantiation.
template <class Loop, class... Args, auto... Empty>
#ifdef __clang__
[[gnu::flatten, gnu::target("avx2")]]
#else
[[gnu::flatten, gnu::target("avx2", Empty...)]]
#endif
void run_avx2(Args... arguments) {
    Loop::run(arguments...);
}

/// As `run_avx2`, for a loop whose columns may alias. At -O2, GCC vectorizes that only with the
/// dynamic cost model, which slows a loop that it vectorizes anyway.
template <class Loop, class... Args, auto... Empty>
#ifdef __clang__
[[gnu::flatten, gnu::target("avx2")]]
#else
[[gnu::flatten, gnu::target("avx2", Empty...), gnu::optimize("vect-cost-model=dynamic", Empty...)]]
#endif
void run_avx2_with_alias_checks(Args... arguments) {
    Loop::run(arguments...);
}

#else

inline constexpr bool has_avx2_dispatch = false;
template <class Loop, class... Elements, class F>
bool can_run_avx2(F& /*function*/) {
    return false;
}
template <class Loop, class... Args>
void run_avx2(Args... arguments);
template <class Loop, class... Args>
void run_avx2_with_alias_checks(Args... arguments);

#endif

} // namespace cairn::detail
