// The input is a request of the web API, as Site::Send takes it: its URL, headers and members.
#include "serve/credentials.h"
#include "tests/fuzz/site.h"
#include "tests/fuzz/target.h"

namespace sheaf::fuzz {
namespace {

void RunRequest(std::string_view text) {
  Site& site = Site::Fresh();
  const http::Request request = ParseRequest(text);
  Require(!serve::KeyFinder(site.context().keyring).Find(request), "no header stands in for a key");

  const http::Response for_guest = site.Send(text, site.guest_key());
  RequireSound(for_guest);
  RequireContained(for_guest);
  Require(!site.HasChanged(), "a read-only key changes nothing", for_guest.body);
  if (for_guest.status != 403) return;

  const http::Response response = site.Send(text);
  RequireSound(response);
  if (!site.HasChanged()) return;
  const bool stops_midway = request.Header("x-v3io-function") == "WriteRows";
  Require(response.status < 300 || stops_midway, "an error changes nothing", response.body);
  site.Ask(R"(GetItems /bigdata/

              {"TableName": "/*", "AttributesToGet": "**"})");
}

const Target kRequests("requests", RunRequest);

}  // namespace
}  // namespace sheaf::fuzz
