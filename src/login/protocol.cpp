#include "login/protocol.h"

#include "base/codec.h"

namespace muster::login {

std::string encode(const Question& question) { return codec::encode(question); }
std::string encode(const Answer& answer) { return codec::encode(answer); }
Result<Question> decode_question(std::string_view bytes) { return codec::decode<Question>(bytes); }
Result<Answer> decode_answer(std::string_view bytes) { return codec::decode<Answer>(bytes); }

}  // namespace muster::login
