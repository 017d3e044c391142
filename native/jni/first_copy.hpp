#pragma once

namespace sluice {

// Each class loader loads a copy of this library, under one file name. Gives the address of `symbol` in the copy that
// the process loaded first, which may be this one, or null if there is none. That copy is never unloaded from then on,
// since its thread outlives any class loader.
void* in_first_copy(const char* symbol);

// Whether the address lies in this copy.
bool is_in_this_copy(const void* address);

}  // namespace sluice
