// The floor with Gyre's parser in front: what is left to win or lose once a request has been parsed.

#include "bench/http/floor.hpp"
#include "bench/http/rows.hpp"

#include <llhttp.h>

namespace bench {
namespace {

/// Has llhttp report the target and each field, as any server must, and keeps none of them.
class ParsingCounter {
 public:
  explicit ParsingCounter(const Traffic&) {
    static const llhttp_settings_t callbacks = make_callbacks();
    llhttp_init(&parser_, HTTP_REQUEST, &callbacks);
  }

  std::size_t count(std::string_view bytes) {
    std::size_t requests = 0;
    parser_.data = &requests;
    return llhttp_execute(&parser_, bytes.data(), bytes.size()) == HPE_OK ? requests : 0;
  }

 private:
  static llhttp_settings_t make_callbacks() {
    llhttp_settings_t callbacks{};
    llhttp_settings_init(&callbacks);
    const llhttp_data_cb ignore = [](llhttp_t*, const char*, std::size_t) { return 0; };
    callbacks.on_url = ignore;
    callbacks.on_header_field = ignore;
    callbacks.on_header_value = ignore;
    callbacks.on_message_complete = [](llhttp_t* parser) {
      ++*static_cast<std::size_t*>(parser->data);
      return 0;
    };
    return callbacks;
  }

  llhttp_t parser_{};
};

const HttpContender parsing{
    "floor_llhttp", floor_server<ParsingCounter>(FloorWaiting::block), {HttpRows::rates}};

}  // namespace
}  // namespace bench
