#include "model/errand.h"

#include "base/codec.h"

namespace muster {

std::string encode(const Errand& errand) { return codec::encode(errand); }
std::string encode(const Receipt& receipt) { return codec::encode(receipt); }
Result<Errand> decode_errand(std::string_view bytes) { return codec::decode<Errand>(bytes); }
Result<Receipt> decode_receipt(std::string_view bytes) { return codec::decode<Receipt>(bytes); }

}  // namespace muster
