#include "controller/admittance.h"

#include "base/base64.h"
#include "base/system.h"
#include "cluster/credentials.h"
#include "cluster/visits.h"
#include "model/ssh_key.h"
#include "trust/certificate.h"
#include "trust/secrets.h"

namespace muster::controller {
namespace {

// One for each user, since it is that user's own sshd that shows it.
Result<std::string> host_key_of(cluster::Core& core, Uid uid) {
  const CredentialName name{.uid = uid, .kind = CredentialKind::kHostKey};
  if (!core.credentials().contains(name)) {
    MUSTER_ASSIGN(const trust::Key key, trust::Key::generate());
    core.put_credential({.name = name, .text = key.private_text(), .created = core.now()});
  }
  return core.credentials().at(name).text;
}

}  // namespace

Result<Entrance> admit_visit(Ledger& ledger, const cluster::Caller& caller, const EnterJob& request) {
  constexpr std::size_t kPassBytes = 16;
  cluster::Core& core = ledger.core();
  MUSTER_ASSIGN(std::string pass, trust::random_bytes(kPassBytes));
  MUSTER_ASSIGN(Entrance entrance,
                enter_job(core, caller, request, {.visit_id = random_bits() | 1, .pass = std::move(pass)}));
  if (request.kind == VisitKind::kShell) {
    MUSTER_ASSIGN(Payload payload, ledger.history().payload(entrance.job.submission()));
    entrance.inheritance = std::move(payload.inheritance);
    entrance.recipe = std::move(payload.recipe);
  } else if (request.kind == VisitKind::kSshServer) {
    MUSTER_ASSIGN(entrance.host_key, host_key_of(core, caller.uid));
    for (Credential& key : credentials_of(core, caller.uid, CredentialKind::kSshKey))
      entrance.keys.push_back(std::move(key.text));
  }
  return entrance;
}

Result<Credential> register_credential(cluster::Core& core, const cluster::Caller& caller, AddCredential request) {
  if (request.kind == CredentialKind::kSshKey) {
    MUSTER_ASSIGN(const std::vector<SshKey> keys, parse_ssh_keys(request.text));
    if (keys.size() > 1) return fail(Errc::kBadValue, "there are several keys", "add one at a time");
    if (request.expiry) return fail(Errc::kBadValue, "a key has no expiry", "remove it when it is no longer in use");
    const SshKey& key = keys.front();
    const std::string digest = to_base64(trust::digest(key.blob));
    request.id = "SHA256:" + digest.substr(0, digest.find('='));
    request.text = key.line();
    if (request.label.empty()) request.label = key.comment;
  }
  return add_credential(core, caller, request);
}

}  // namespace muster::controller
