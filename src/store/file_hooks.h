#pragma once

#include <sqlite3.h>

namespace muster::store {

// While it lasts, SQLite calls `methods` in place of the usual ones of a connection's open file. Only this thread may
// use the connection, and it has one Owner at a time.
template <class Owner>
class FileHooks {
 public:
  // `which` is SQLITE_FCNTL_FILE_POINTER or SQLITE_FCNTL_JOURNAL_POINTER.
  FileHooks(Owner& owner, sqlite3* connection, int which) {
    sqlite3_file_control(connection, "main", which, static_cast<void*>(&file_));
    usual_ = file_->pMethods;
    methods = *usual_;
    file_->pMethods = &methods;
    owner_of_thread() = &owner;
  }
  FileHooks(const FileHooks&) = delete;
  FileHooks& operator=(const FileHooks&) = delete;
  ~FileHooks() {
    file_->pMethods = usual_;
    owner_of_thread() = nullptr;
  }

  // SQLite passes a file's methods nothing of ours.
  [[nodiscard]] static Owner& owner() { return *owner_of_thread(); }

  // The usual methods.
  int read(void* bytes, int size, sqlite3_int64 offset) { return usual_->xRead(file_, bytes, size, offset); }
  int write(const void* bytes, int size, sqlite3_int64 offset) { return usual_->xWrite(file_, bytes, size, offset); }
  int sync(int flags = SQLITE_SYNC_NORMAL | SQLITE_SYNC_DATAONLY) { return usual_->xSync(file_, flags); }

  sqlite3_io_methods methods{};

 private:
  static Owner*& owner_of_thread() {
    thread_local Owner* owner = nullptr;
    return owner;
  }

  sqlite3_file* file_ = nullptr;
  const sqlite3_io_methods* usual_ = nullptr;
};

}  // namespace muster::store
