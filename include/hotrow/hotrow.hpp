// The whole library.
#pragma once

#include "hotrow/asio.hpp"
#include "hotrow/client.hpp"
