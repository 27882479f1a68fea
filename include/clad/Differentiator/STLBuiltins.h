// Clad's users include this for its rules for the standard library. Here the
// library is differentiated as it is written, so all that is left is the
// headers that such programs expect with it.
#pragma once

#include "Differentiator.h"

#include <algorithm>
#include <array>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>
