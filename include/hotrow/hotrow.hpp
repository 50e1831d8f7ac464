// The whole library. Include hotrow/client.hpp instead to do without Asio's headers.
#pragma once

#include "hotrow/asio.hpp"
#include "hotrow/client.hpp"
