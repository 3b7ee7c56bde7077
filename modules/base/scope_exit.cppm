// A scope guard, which the standard library lacks.
module;

#include <concepts>

export module cairn:scope_exit;

export namespace cairn::detail {

/// Calls `function` from its destructor.
template <std::invocable Function>
class ScopeExit {
public:
    inline explicit ScopeExit(Function function) noexcept : function_{function} {}
    ScopeExit(const ScopeExit&) = delete;
    ScopeExit& operator=(const ScopeExit&) = delete;
    inline ~ScopeExit() { function_(); }

private:
    Function function_;
};

} // namespace cairn::detail
