#include "porter/claims.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/base64.h"

namespace muster::porter {
namespace {

using testing::HasSubstr;

const OidcSettings kByName{.issuer = "https://id.example", .client_id = "muster", .user_claim = "name"};
const OidcSettings kByMail{
    .issuer = "https://id.example", .client_id = "muster", .user_claim = "email", .user_suffix = "@lab.example"};

// The user in a sound token with these members changed, or else why it is refused. Of two members the later counts.
std::string judged(const std::string& changes, const OidcSettings& settings = kByName) {
  const std::string json =
      R"({"iss":"https://id.example","aud":"muster","sub":"7","exp":2000,"nonce":"n","name":"alice",)" + changes + "}";
  const Result<Claims> claims =
      check_id_token("e30." + to_base64(json, Base64::kUrl) + ".c2ln", settings, "n", TimePoint(Seconds{1000}));
  return claims ? claims->user.value_or("(none)") : claims.error().cause;
}

TEST(Claims, TakesASoundToken) {
  EXPECT_EQ(judged(R"("aud":["muster"])"), "alice");
  EXPECT_EQ(judged(R"("aud":["other","muster"],"azp":"muster")"), "alice");
  EXPECT_EQ(judged(R"("exp":950.5)"), "alice") << "clocks may differ a little";
  EXPECT_EQ(judged(R"("name":["alice"])"), "(none)");
}

TEST(Claims, RefusesATokenThatIsNotForThisLogin) {
  EXPECT_THAT(judged(R"("iss":"https://id.example.evil")"), HasSubstr("another issuer"));
  for (const char* audience : {R"("aud":"other")", R"("aud":null)", R"("aud":{"a":"muster"})",
                               R"("aud":["other","muster"])", R"("azp":"other")"}) {
    EXPECT_THAT(judged(audience), HasSubstr("another client")) << audience;
  }
  for (const char* expiry : {R"("exp":800)", R"("exp":"2000")", R"("exp":null)"})
    EXPECT_THAT(judged(expiry), HasSubstr("has expired")) << expiry;
  EXPECT_THAT(judged(R"("nonce":"m")"), HasSubstr("another login"));
  EXPECT_THAT(judged(R"("sub":"")"), HasSubstr("names nobody"));
}

TEST(Claims, RefusesWhatIsNoToken) {
  for (const char* token : {"", "a.b", "a.!.c", "a.W10.c", "a.b.c.d.e"})
    EXPECT_FALSE(check_id_token(token, kByName, "", TimePoint())) << token;
}

TEST(Claims, AnAddressMustBeVerifiedAndOfTheSite) {
  EXPECT_EQ(judged(R"("email":"bob@Lab.Example","email_verified":true)", kByMail), "bob");
  EXPECT_THAT(judged(R"("email":"bob@lab.example")", kByMail), HasSubstr("has not verified"));
  EXPECT_THAT(judged(R"("email":"bob@lab.example","email_verified":"false")", kByMail), HasSubstr("has not verified"));
  EXPECT_THAT(judged(R"("email":"bob@notlab.example","email_verified":true)", kByMail), HasSubstr("does not end"));
}

TEST(Claims, UserInformationMustBeOfTheSameSubject) {
  EXPECT_EQ(check_user_info(R"({"sub":"7","name":"alice"})", kByName, "7").value(), "alice");
  EXPECT_FALSE(check_user_info(R"({"sub":"8","name":"alice"})", kByName, "7"));
  EXPECT_THAT(check_user_info(R"({"sub":"7"})", kByName, "7").error().cause, HasSubstr("no claim 'name'"));
}

}  // namespace
}  // namespace muster::porter
