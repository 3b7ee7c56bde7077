// The entry point of every test program.
#include <boost/test/unit_test.hpp>

int main(int argument_count, char** arguments) {
    return boost::unit_test::unit_test_main([] { return true; }, argument_count, arguments);
}
