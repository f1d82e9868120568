#include "store/log_buffer.h"

namespace muster::store {

// With `synchronous = FULL` that is so, unless SQLite pads the commit to a whole sector.
bool LogBuffer::suits(sqlite3* connection) {
  int spares_neighbours = -1;
  sqlite3_file_control(connection, "main", SQLITE_FCNTL_POWERSAFE_OVERWRITE, &spares_neighbours);
  return spares_neighbours == 1;
}

LogBuffer::LogBuffer(sqlite3* connection) : file_(*this, connection, SQLITE_FCNTL_JOURNAL_POINTER) {
  using Hooks = FileHooks<LogBuffer>;
  file_.methods.xWrite = [](sqlite3_file*, const void* bytes, int size, sqlite3_int64 offset) {
    return Hooks::owner().write({static_cast<const char*>(bytes), static_cast<std::size_t>(size)}, offset);
  };
  file_.methods.xRead = [](sqlite3_file*, void* bytes, int size, sqlite3_int64 offset) {
    const int status = Hooks::owner().write_out();
    return status != SQLITE_OK ? status : Hooks::owner().file_.read(bytes, size, offset);
  };
  file_.methods.xSync = [](sqlite3_file*, int flags) {
    const int status = Hooks::owner().write_out();
    return status != SQLITE_OK ? status : Hooks::owner().file_.sync(flags);
  };
}

int LogBuffer::write(std::string_view bytes, sqlite3_int64 offset) {
  if (offset != piece_offset_ + std::ssize(piece_) || piece_.size() + bytes.size() > kPieceBytes) {
    if (const int status = write_out(); status != SQLITE_OK) return status;
    piece_offset_ = offset;
  }
  piece_ += bytes;
  if (unflushed_ < kBytesBetweenFlushes) return SQLITE_OK;
  unflushed_ = 0;
  return file_.sync();
}

int LogBuffer::write_out() {
  if (piece_.empty()) return SQLITE_OK;
  const int status = file_.write(piece_.data(), static_cast<int>(piece_.size()), piece_offset_);
  unflushed_ += piece_.size();
  piece_.clear();
  return status;
}

}  // namespace muster::store
