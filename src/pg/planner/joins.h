// Puts a lookahead over the outer side of each nested loop whose inner side is a search.
#pragma once

namespace akin::pg {

void install_join_hook();

}  // namespace akin::pg
