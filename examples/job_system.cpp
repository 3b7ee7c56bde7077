// A game that has its own threads hands the schedule its parallel-for.
#include <cstddef>
#include <cstdio>
#include <thread>
#include <vector>

import cairn.systems;

/// Stands in for an engine's job system, which would keep its threads between calls.
struct Engine {
    template <class Task>
    void parallel_for(std::size_t count, Task task) {
        ++batches;
        std::vector<std::jthread> workers;
        workers.reserve(count);
        for (std::size_t index = 1; index < count; ++index) {
            workers.emplace_back(task, index);
        }
        task(0);
    }

    int batches = 0;
};

struct Heat {
    int degrees = 20;
};

int main() {
    Engine engine;
    cairn::World world;
    const std::vector<cairn::Entity> cells = world.create_many(500'000, Heat{});

    const auto on_engine = [&](std::size_t count, cairn::Job job) {
        engine.parallel_for(count, job);
    };
    cairn::Schedule schedule{world, {.threads = 4, .parallel_for = on_engine}};
    schedule.add_pure("warm", [](Heat& heat) { heat.degrees += 5; });
    schedule.add_pure("double", [](Heat& heat) { heat.degrees *= 2; });
    schedule.run();

    for (const cairn::StepTiming& step : schedule.timings()) {
        std::printf("%s: %zu threads\n", step.name.c_str(), step.threads);
    }

    schedule.each(world.query<Heat>(), [](Heat& heat) { --heat.degrees; });
    std::printf("%d degrees, %d batches\n", world.get<Heat>(cells.back()).degrees, engine.batches);
}

// Output:
// warm + double: 4 threads
// 49 degrees, 2 batches
