#pragma once

namespace gyre::detail {

/// The base of an object that can be in one `List` of this `Tag` at a time.
template <class Tag>
class Listed {
 public:
  Listed() noexcept = default;
  Listed(const Listed&) = delete;
  Listed& operator=(const Listed&) = delete;

  [[nodiscard]] bool is_listed() const noexcept { return next_ != nullptr; }

  /// Leaves the list, if in one.
  void unlist() noexcept {
    if (!is_listed()) return;
    previous_->next_ = next_;
    next_->previous_ = previous_;
    next_ = nullptr;
  }

 private:
  template <class, class>
  friend class List;

  Listed* next_ = nullptr;
  Listed* previous_ = nullptr;
};

/// An intrusive list. It owns nothing, and its members leave it before they are destroyed.
template <class T, class Tag = T>
class List {
 public:
  class Iterator {
   public:
    explicit Iterator(Listed<Tag>* link) noexcept : link_(link) {}
    T& operator*() const noexcept { return static_cast<T&>(*link_); }
    Iterator& operator++() noexcept {
      link_ = link_->next_;
      return *this;
    }
    bool operator==(const Iterator&) const = default;

   private:
    Listed<Tag>* link_;
  };

  List() noexcept { ends_.next_ = ends_.previous_ = &ends_; }

  [[nodiscard]] bool empty() const noexcept { return ends_.next_ == &ends_; }
  Iterator begin() noexcept { return Iterator(ends_.next_); }
  Iterator end() noexcept { return Iterator(&ends_); }

  void push_front(Listed<Tag>& link) noexcept { insert_after(ends_, link); }
  void push_back(Listed<Tag>& link) noexcept { insert_after(*ends_.previous_, link); }

  /// Null when the list is empty.
  T* pop_front() noexcept { return take(*ends_.next_); }
  T* pop_back() noexcept { return take(*ends_.previous_); }

  /// Moves every member of `other` to the end of this list.
  void splice(List& other) noexcept {
    if (other.empty()) return;
    other.ends_.next_->previous_ = ends_.previous_;
    ends_.previous_->next_ = other.ends_.next_;
    other.ends_.previous_->next_ = &ends_;
    ends_.previous_ = other.ends_.previous_;
    other.ends_.next_ = other.ends_.previous_ = &other.ends_;
  }

 private:
  static void insert_after(Listed<Tag>& previous, Listed<Tag>& link) noexcept {
    link.previous_ = &previous;
    link.next_ = previous.next_;
    previous.next_->previous_ = &link;
    previous.next_ = &link;
  }

  T* take(Listed<Tag>& link) noexcept {
    if (&link == &ends_) return nullptr;
    link.unlist();
    return static_cast<T*>(&link);
  }

  Listed<Tag> ends_;
};

}  // namespace gyre::detail
