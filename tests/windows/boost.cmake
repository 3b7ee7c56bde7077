# Boost's packages for Windows are made for MSVC, so its two compiled parts are built from headers.
find_package(Boost CONFIG REQUIRED)

function(boost_from_headers name source)
  file(CONFIGURE OUTPUT boost/${name}.cpp CONTENT "${source}")
  add_library(boost_${name} STATIC ${CMAKE_BINARY_DIR}/boost/${name}.cpp)
  add_library(Boost::${name} ALIAS boost_${name})
  target_link_libraries(boost_${name} PUBLIC Boost::headers)
  target_compile_features(boost_${name} PUBLIC cxx_std_23)
endfunction()

boost_from_headers(json "#include <boost/json/src.hpp>")
boost_from_headers(unit_test_framework "#include <boost/test/included/unit_test.hpp>")
target_compile_definitions(boost_unit_test_framework PUBLIC BOOST_TEST_ALTERNATIVE_INIT_API BOOST_TEST_NO_MAIN)
