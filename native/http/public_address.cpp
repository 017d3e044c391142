#include "public_address.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

namespace sluice {
namespace {

struct Block {
  std::array<std::uint8_t, 12> start;
  std::size_t bits;

  [[nodiscard]] bool holds(std::span<const std::uint8_t> address) const {
    for (std::size_t bit = 0; bit < bits; ++bit) {
      if (((address[bit / 8] ^ start.at(bit / 8)) & (0x80U >> (bit % 8))) != 0) {
        return false;
      }
    }
    return true;
  }
};

// IANA's special-purpose blocks, multicast and above, and the address at which Azure's machines reach their host.
constexpr auto kSpecialV4 = std::to_array<Block>({{{0}, 8},
                                                  {{10}, 8},
                                                  {{100, 64}, 10},
                                                  {{127}, 8},
                                                  {{168, 63, 129, 16}, 32},
                                                  {{169, 254}, 16},
                                                  {{172, 16}, 12},
                                                  {{192, 0, 0}, 24},
                                                  {{192, 0, 2}, 24},
                                                  {{192, 88, 99}, 24},
                                                  {{192, 168}, 16},
                                                  {{198, 18}, 15},
                                                  {{198, 51, 100}, 24},
                                                  {{203, 0, 113}, 24},
                                                  {{224}, 3}});

constexpr Block kGlobalV6{{0x20}, 3};
// Within that: Teredo and its neighbours, 6to4, and two blocks for documentation.
constexpr auto kSpecialV6 =
    std::to_array<Block>({{{0x20, 0x01}, 23}, {{0x20, 0x02}, 16}, {{0x20, 0x01, 0x0D, 0xB8}, 32}, {{0x3F, 0xFF}, 20}});
// A network without IPv4 reaches that address, which follows, through a gateway.
constexpr Block kNat64{{0x00, 0x64, 0xFF, 0x9B}, 96};

bool is_outside(std::span<const Block> blocks, std::span<const std::uint8_t> address) {
  return std::ranges::none_of(blocks, [&](const Block& block) { return block.holds(address); });
}

}  // namespace

bool is_public_address(const std::string& ip) {
  std::array<std::uint8_t, sizeof(in6_addr)> address{};
  if (inet_pton(AF_INET, ip.c_str(), address.data()) == 1) {
    return is_outside(kSpecialV4, address);
  }
  if (inet_pton(AF_INET6, ip.c_str(), address.data()) != 1) {
    return false;
  }
  return kNat64.holds(address) ? is_outside(kSpecialV4, std::span(address).last(sizeof(in_addr)))
                               : kGlobalV6.holds(address) && is_outside(kSpecialV6, address);
}

}  // namespace sluice
