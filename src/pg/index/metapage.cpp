#include "src/pg/index/metapage.h"

#include "src/pg/index/format.h"

namespace akin::pg {

Metapage::Metapage(Relation index, int mode) : page_(index, kMetaBlock, mode) {
  // The prefix comes first, since the rest of the page is sound only by its own format's rules.
  const MetaPrefix prefix = header().prefix;
  if (prefix.magic != kMagic) report_damage(index, kMetaBlock);
  if (prefix.version != kFormatVersion)
    call_server([&] { report_other_format(index, prefix.version); });
  const uint64 pages = uint64{header().tail_pages} + header().spare_pages;
  if (!page_.has_stamp(kMetaStamp, Access::kVerify) ||
      page_.contents().size() != sizeof(MetaHeader) + pages * sizeof(BlockNumber) ||
      header().closed_pages > header().tail_pages)
    report_damage(index, kMetaBlock);
}

const MetaHeader& Metapage::header() const {
  return *reinterpret_cast<const MetaHeader*>(page_.contents().data());
}

std::span<const BlockNumber> Metapage::listed() const {
  return view_as<BlockNumber>(page_.contents().subspan(sizeof(MetaHeader)));
}

std::span<const BlockNumber> Metapage::tail() const {
  return listed().first(header().tail_pages);
}

Meta Metapage::copy() const {
  const std::span spare = listed().subspan(header().tail_pages);
  return {header(), {tail().begin(), tail().end()}, {spare.begin(), spare.end()}};
}

void Metapage::write(const Meta& meta) {
  const size_t pages = meta.tail.size() + meta.spare.size();
  Assert(pages <= kMostListedPages);
  page_.edit(sizeof(MetaHeader) + pages * sizeof(BlockNumber), [&meta](std::byte* contents) {
    auto* header = new (contents) MetaHeader(meta);
    header->tail_pages = meta.tail.size();
    header->spare_pages = meta.spare.size();
    std::ranges::copy(meta.spare,
                      std::ranges::copy(meta.tail, reinterpret_cast<BlockNumber*>(header + 1)).out);
  });
}

void create_meta(Relation index, ForkNumber fork) {
  const MetaHeader empty;
  LockedPage::write_first(index, fork, kMetaStamp, std::as_bytes(std::span(&empty, 1)));
}

}  // namespace akin::pg
