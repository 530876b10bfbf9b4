#include <gyre/error.hpp>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cerrno>
#include <stdexcept>

using gyre::Errc;
using gyre::Error;

TEST_CASE("a system error names the action and the cause") {
  const Error error = Error::from_errno(EADDRINUSE, "listen 127.0.0.1:8080");
  CHECK(error.code() == std::errc::address_in_use);
  CHECK(std::string(error.what()) == "listen 127.0.0.1:8080: Address already in use");
  CHECK(fmt::format("<{}>", error) == "<listen 127.0.0.1:8080: Address already in use>");
}

TEST_CASE("a wrapped exception keeps its text and is raised as itself") {
  const Error error = Error::from_exception(std::make_exception_ptr(std::out_of_range("Tada")));
  CHECK(error.code() == Errc::exception);
  CHECK(std::string(error.what()) == "Tada");
  CHECK_THROWS_AS(error.raise(), std::out_of_range);
  CHECK_THROWS_AS(Error::from_exception(std::make_exception_ptr(7)).raise(), int);
}

TEST_CASE("a thrown Error keeps its code, and a subclass its type") {
  struct Refusal : Error {
    Refusal() : Error(Errc::overloaded, "no") {}
  };
  const Error error = Error::from_exception(std::make_exception_ptr(Refusal()));
  CHECK(error.code() == Errc::overloaded);
  CHECK_THROWS_AS(error.raise(), Refusal);
}
