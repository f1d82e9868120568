#include "supervisor/onlooker.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/limits.h"
#include "supervisor/step_tasks.h"

namespace muster::supervisor {
namespace {

constexpr std::size_t kMostUnsentBytes = 4 * limits::kMebibyte;
constexpr Milliseconds kOnlookerPause{50};
constexpr int kSearches = 100;  // The controller knows of a step a moment before its tasks start.

std::size_t weight_of(const wire::ToSrun& message) {
  const auto* output = std::get_if<wire::Output>(&message);
  return sizeof message + (output != nullptr ? output->bytes.size() : 0);
}

}  // namespace

Onlooker::Onlooker(JobContext& context, const wire::StartVisit& request, Line line)
    : context_(context),
      id_(request.step),
      input_rank_(request.input_rank),
      line_(std::move(line)),
      search_(context.loop),
      input_pause_(context.loop) {
  find_step(kSearches);
}

Onlooker::~Onlooker() {
  if (step_ != nullptr) step_->audience().leave(*this);
}

void Onlooker::find_step(int tries_left) {
  if (const auto found = std::ranges::find(context_.running_steps, id_, &StepTasks::id);
      found != context_.running_steps.end()) {
    step_ = *found;
    step_->audience().join(*this);
  } else if (tries_left > 0) {
    search_.start(kOnlookerPause, [this, tries_left] { find_step(tries_left - 1); });
  } else {
    hear(wire::Output{.is_error = true, .bytes = context_.remark("the step has no tasks running here")});
    hear(wire::TasksFinished{});
  }
}

void Onlooker::hear(wire::ToSrun news) {
  if (std::holds_alternative<wire::TasksFinished>(news)) step_ = nullptr;
  if (const auto* output = std::get_if<wire::Output>(&news); output != nullptr && unsent_bytes_ > kMostUnsentBytes) {
    left_out_ += output->bytes.size();
    return;
  }
  if (left_out_ > 0) {
    const std::string text = fmt::format("sattach fell behind, and missed {} bytes here", std::exchange(left_out_, 0));
    unsent_bytes_ += weight_of(unsent_.emplace_back(wire::Output{.is_error = true, .bytes = context_.remark(text)}));
  }
  unsent_bytes_ += weight_of(unsent_.emplace_back(std::move(news)));
  resume();
}

void Onlooker::resume() {
  for (; !unsent_.empty() && line_.has_room(); unsent_.pop_front()) {
    unsent_bytes_ -= weight_of(unsent_.front());
    line_.send(unsent_.front());
  }
}

// The end of an onlooker's input is not the end of the step's.
void Onlooker::receive(const wire::FromSrun& message) {
  if (const auto* input = std::get_if<wire::Input>(&message); input != nullptr && !input->bytes.empty())
    offer_input(input->bytes);
}

void Onlooker::offer_input(std::string bytes) {
  if (step_ != nullptr && step_->interject(input_rank_, bytes)) {
    line_.send(wire::InputTaken{});
  } else if (step_ != nullptr || search_.running()) {
    input_pause_.start(kOnlookerPause, [this, held = std::move(bytes)] { offer_input(held); });
  }
}

}  // namespace muster::supervisor
