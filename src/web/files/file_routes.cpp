#include "web/files/file_routes.h"

#include <fmt/core.h>

#include "web/files/download_headers.h"
#include "web/files/file_call.h"
#include "web/files/file_names.h"
#include "web/files/file_query.h"
#include "web/http/json.h"

namespace muster::web {
namespace {

template <class Answer>
Result<Answer> ask_about_path(FileCall& call, const Request& request, const Worker& worker, files::Action action) {
  files::Request question{.allowed = worker.settings.folders, .path = "/", .action = std::move(action)};
  if (!std::holds_alternative<files::ListRoots>(question.action)) {
    MUSTER_ASSIGN(question.path, path_parameter(request, "path"));
  }
  return call.ask<Answer>(question, request.query("job"));
}

template <class Answer>
Result<Answer> ask_about_path(Exchange& exchange, const Worker& worker, files::Action action) {
  FileCall call(exchange);
  return ask_about_path<Answer>(call, exchange.request(), worker, std::move(action));
}

Json file_json(const files::Entry& entry) {
  constexpr std::array kKinds{"file", "folder", "other"};
  return {{"name", spell_file_name(entry.name)},
          {"kind", kKinds[std::to_underlying(std::min(entry.kind, files::Kind::kOther))]},
          {"size", entry.size},
          {"modified", cli::json_time(entry.modified)},
          {"mode", fmt::format("{:04o}", entry.mode)},
          {"link", entry.link ? Json(spell_file_name(*entry.link)) : Json()}};
}

Json file_json(const files::Leftover& leftover) {
  return {{"name", spell_file_name(leftover.name)},
          {"meant_for", spell_file_name(leftover.meant_for)},
          {"size", leftover.size}};
}

Json file_json(const files::Saved& saved) {
  return {{"path", spell_file_name(saved.path)}, {"size", saved.size}, {"etag", entity_tag(saved.version)}};
}

Json file_json(const files::UploadProgress& progress) {
  return {{"offset", progress.offset}, {"file", progress.saved ? file_json(*progress.saved) : Json()}};
}

Json file_json(const std::string& path) { return spell_file_name(path); }

template <class Item>
Json file_json(const std::vector<Item>& items) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(file_json(item));
  return array;
}

Result<> get_roots(Exchange& exchange, const Worker& worker) {
  MUSTER_TRY(expect_query(exchange.request(), {"job"}));
  MUSTER_ASSIGN(const auto roots, ask_about_path<files::Roots>(exchange, worker, files::ListRoots{}));
  return exchange.reply(json_response({{"roots", file_json(roots.paths)}, {"home", file_json(roots.home)}}));
}

Result<> get_listing(Exchange& exchange, const Worker& worker) {
  MUSTER_TRY(
      expect_query(exchange.request(), {"path", "job", "search", "hidden", "sort", "descending", "limit", "after"}));
  MUSTER_ASSIGN(const files::List list, list_request_from(exchange.request()));
  MUSTER_ASSIGN(const auto listing, ask_about_path<files::Listing>(exchange, worker, list));
  const std::uint64_t end = list.offset + listing.entries.size();
  return exchange.reply(json_response({{"path", file_json(listing.path)},
                                       {"writable", listing.writable},
                                       {"total", listing.total},
                                       {"entries", file_json(listing.entries)},
                                       {"unfinished", file_json(listing.leftovers)},
                                       {"next", end < listing.total ? Json(std::to_string(end)) : Json()}}));
}

Result<> get_content(Exchange& exchange, const Worker& worker) {
  const Request& request = exchange.request();
  MUSTER_TRY(expect_query(request, {"path", "job"}));
  FileCall call(exchange);
  MUSTER_ASSIGN(const auto download,
                ask_about_path<files::Download>(call, request, worker, read_request_from(request.headers)));
  if (download.is_part && download.length == 0) {
    Response refusal = error_response(
        {.code = Errc::kBadValue, .cause = fmt::format("the range lies past the end, at {} bytes", download.size)},
        416);
    refusal.headers.add("Content-Range", fmt::format("bytes */{}", download.size));
    return exchange.reply(std::move(refusal));
  }
  const auto length = download.is_zip_of_folder ? std::nullopt : std::optional(download.length);
  MUSTER_TRY(exchange.begin(download.is_part ? 206 : 200, download_headers(download), length));
  return request.method == "HEAD" ? Result<>() : call.pass_on_content();
}

Result<> put_content(Exchange& exchange, const Worker& worker) {
  const Request& request = exchange.request();
  MUSTER_TRY(expect_query(request, {"path", "job", "replace"}));
  if (request.headers.get("Content-Range"))
    return fail(Errc::kBadValue, "PUT takes a whole file, with no Content-Range", "send parts to /files/upload");
  MUSTER_ASSIGN(const files::Save save, save_request_from(request));
  const auto saved = ask_about_path<files::Saved>(exchange, worker, save);
  if (saved) return exchange.reply(json_response(file_json(*saved)));
  const bool is_stale = saved.error().code == Errc::kWrongState && request.headers.get("If-Match");
  return exchange.reply(error_response(saved.error(), is_stale ? std::optional(412) : std::nullopt));
}

Result<> get_upload(Exchange& exchange, const Worker& worker) {
  MUSTER_TRY(expect_query(exchange.request(), {"path", "job", "key", "size"}));
  MUSTER_ASSIGN(const files::UploadId id, upload_id_from(exchange.request()));
  MUSTER_ASSIGN(const auto progress, ask_about_path<files::UploadProgress>(exchange, worker, files::FindUpload{id}));
  return exchange.reply(json_response(file_json(progress)));
}

Result<> patch_upload(Exchange& exchange, const Worker& worker) {
  MUSTER_TRY(expect_query(exchange.request(), {"path", "job", "key", "size", "offset", "replace"}));
  MUSTER_ASSIGN(const files::Append append, append_request_from(exchange.request()));
  MUSTER_ASSIGN(const auto progress, ask_about_path<files::UploadProgress>(exchange, worker, append));
  return exchange.reply(json_response(file_json(progress)));
}

Result<> delete_upload(Exchange& exchange, const Worker& worker) {
  MUSTER_TRY(expect_query(exchange.request(), {"path", "job", "key", "size"}));
  MUSTER_ASSIGN(const files::UploadId id, upload_id_from(exchange.request()));
  MUSTER_TRY(ask_about_path<files::Done>(exchange, worker, files::DiscardUpload{id}));
  return exchange.reply({.status = 204});
}

Result<> delete_path(Exchange& exchange, const Worker& worker) {
  MUSTER_TRY(expect_query(exchange.request(), {"path", "job", "recursive"}));
  MUSTER_ASSIGN(const bool recursive, switch_parameter(exchange.request(), "recursive"));
  MUSTER_TRY(ask_about_path<files::Done>(exchange, worker, files::Remove{recursive}));
  return exchange.reply({.status = 204});
}

Result<> post_folder(Exchange& exchange, const Worker& worker) {
  MUSTER_TRY(expect_query(exchange.request(), {"path", "job", "parents"}));
  MUSTER_ASSIGN(const bool parents, switch_parameter(exchange.request(), "parents"));
  MUSTER_ASSIGN(const auto done, ask_about_path<files::Done>(exchange, worker, files::MakeFolder{parents}));
  return exchange.reply(json_response({{"path", file_json(done.path)}}));
}

Result<> post_move(Exchange& exchange, const Worker& worker) {
  MUSTER_TRY(expect_query(exchange.request(), {"path", "job", "to"}));
  MUSTER_ASSIGN(const std::string to, path_parameter(exchange.request(), "to"));
  MUSTER_ASSIGN(const auto done, ask_about_path<files::Done>(exchange, worker, files::Move{to}));
  return exchange.reply(json_response({{"path", file_json(done.path)}}));
}

Result<> post_unpack(Exchange& exchange, const Worker& worker) {
  const Request& request = exchange.request();
  MUSTER_TRY(expect_query(request, {"path", "job", "to", "name_encoding"}));
  const files::Unpack unpack{.to = file_name_from(request.query("to").value_or("")),
                             .name_encoding = request.query("name_encoding").value_or("")};
  MUSTER_ASSIGN(const auto unpacked, ask_about_path<files::Unpacked>(exchange, worker, unpack));
  return exchange.reply(json_response({{"path", file_json(unpacked.path)},
                                       {"files", unpacked.files},
                                       {"size", unpacked.bytes},
                                       {"notes", unpacked.notes}}));
}

}  // namespace

void add_file_routes(Routes& routes, const Worker& worker) {
  const auto add = [&](const char* method, std::string_view path, Result<> (*handler)(Exchange&, const Worker&)) {
    routes.add(method, fmt::format("/api/v1/files{}", path), handler, std::cref(worker));
  };
  add("GET", "", get_listing);
  add("DELETE", "", delete_path);
  add("GET", "/roots", get_roots);
  add("GET", "/content", get_content);
  add("PUT", "/content", put_content);
  add("GET", "/upload", get_upload);
  add("PATCH", "/upload", patch_upload);
  add("DELETE", "/upload", delete_upload);
  add("POST", "/folder", post_folder);
  add("POST", "/move", post_move);
  add("POST", "/unpack", post_unpack);
}

}  // namespace muster::web
