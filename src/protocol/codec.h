// Sends and decodes the structs of messages.h. A struct lists its fields once, in `fields`, for
// both directions. Both ends are one build on one machine, so plain values travel as their bytes.
#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "src/protocol/channel.h"

namespace akin::protocol {

template <class T>
concept Plain = std::is_trivially_copyable_v<T>;

inline size_t padded(size_t bytes) {
  return (bytes + 7) / 8 * 8;
}

class Writer {
 public:
  template <class... Fields>
  void operator()(const Fields&... fields) {
    (put(fields), ...);
  }

  Bytes bytes() const { return bytes_; }

 private:
  template <Plain T>
  void put(const T& value) {
    append(&value, sizeof value);
  }

  template <class T>
    requires(!Plain<T>)
  void put(const T& value) {
    T::fields(value, *this);
  }

  void put(const std::string& text) {
    put(text.size());
    append(text.data(), text.size());
  }

  template <class T>
  void put(const std::vector<T>& values) {
    put(values.size());
    if constexpr (Plain<T>) {
      append(values.data(), values.size() * sizeof(T));
    } else {
      for (const T& value : values) put(value);
    }
  }

  void append(const void* data, size_t size) {
    const auto* first = static_cast<const std::byte*>(data);
    bytes_.insert(bytes_.end(), first, first + size);
    bytes_.resize(padded(bytes_.size()));
  }

  std::vector<std::byte> bytes_;
};

/// Throws rather than read past the end.
class Reader {
 public:
  explicit Reader(Bytes bytes) : rest_(bytes) {}

  template <class... Fields>
  void operator()(Fields&... fields) {
    (get(fields), ...);
  }

 private:
  template <Plain T>
  void get(T& value) {
    take(&value, sizeof value);
  }

  template <class T>
    requires(!Plain<T>)
  void get(T& value) {
    T::fields(value, *this);
  }

  void get(std::string& text) {
    text.resize(count(1));
    take(text.data(), text.size());
  }

  template <class T>
  void get(std::vector<T>& values) {
    values.resize(count(Plain<T> ? sizeof(T) : 1));
    if constexpr (Plain<T>) {
      take(values.data(), values.size() * sizeof(T));
    } else {
      for (T& value : values) get(value);
    }
  }

  size_t count(size_t element_bytes) {
    size_t elements = 0;
    get(elements);
    if (elements > rest_.size() / element_bytes) throw ChannelError("a message is cut short");
    return elements;
  }

  void take(void* to, size_t size) {
    if (padded(size) > rest_.size()) throw ChannelError("a message is cut short");
    if (size != 0) std::memcpy(to, rest_.data(), size);
    rest_ = rest_.subspan(padded(size));
  }

  Bytes rest_;
};

template <class T>
void send(int socket, const T& value, Attachment attachment = {}, Descriptor* buffer = nullptr) {
  Writer writer;
  T::fields(value, writer);
  send_message(socket, T::kType, writer.bytes(), attachment, buffer);
}

template <class T>
T decode(const Message& message) {
  if (message.type != T::kType) throw ChannelError("a message has an unexpected type");
  T value;
  Reader reader(message.body);
  T::fields(value, reader);
  return value;
}

}  // namespace akin::protocol
