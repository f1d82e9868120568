#pragma once

// Lists a struct's members for base/codec.h. A member's place in the list is its Protocol Buffers field number,
// which stores and other daemons rely on: add at the end, and never remove or reorder. The same goes for the
// alternatives of an encoded variant and the values of an encoded enum.
#define MUSTER_FIELDS(...)                                \
  void visit_fields(auto&& visit) { visit(__VA_ARGS__); } \
  void visit_fields(auto&& visit) const { visit(__VA_ARGS__); }
