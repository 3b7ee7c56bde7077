// A user's file with 50 components and 50 queries, as each library's manual would have it written.
#pragma once

#include <utility>

template <int Index>
struct Component {
    int value = 0;
    float weight = 0;
};

/// Calls `step.operator()<A, B>()` for 50 pairs of neighbouring components. Each step makes an
/// entity with A at 1 and B at 2, adds B to A in a query, removes B, and returns A's value.
template <class Step>
int run_steps(Step step) {
    const bool is_correct = [&]<int... Indexes>(std::integer_sequence<int, Indexes...>) {
        return (
            (step.template operator()<Component<Indexes>, Component<(Indexes + 1) % 50>>() == 3) &&
            ...);
    }(std::make_integer_sequence<int, 50>{});
    return is_correct ? 0 : 1;
}
