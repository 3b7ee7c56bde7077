// The module's templates must work in a file that includes no standard header.
import cairn.systems;

struct Heat {
    int degrees = 0;
};
struct Sun {
    int power = 3;
};
struct Stone {};
using Rock = cairn::Kind<Heat, Stone>;

int main() {
    cairn::World world;
    world.set_resource(Sun{});
    const cairn::Entity rock = world.create(Rock{});

    const auto run_sequentially = [](auto count, cairn::Job job) {
        while (count-- > 0) {
            job(count);
        }
    };
    cairn::Schedule schedule{world, {.parallel_for = run_sequentially}};
    schedule.add("rise", [](cairn::Res<Sun> sun) { ++sun->power; });
    schedule.add_pure("warm", [](Heat& h, cairn::Res<const Sun> sun) { h.degrees += sun->power; });
    schedule.add_pure("store", world.query<Rock>(), [](auto& heat) { heat.degrees *= 2; });
    schedule.add("split",
                 [](const Heat& heat, cairn::Commands& commands) { commands.create(heat); });
    schedule.run();
    schedule.each(world.query<Heat>(), [](Heat& heat) { ++heat.degrees; });

    const bool has_reports = !schedule.plan().empty() && schedule.timings().size() == 3;
    return has_reports && world.size() == 2 && world.get<Heat>(rock).degrees == 9 ? 0 : 1;
}
