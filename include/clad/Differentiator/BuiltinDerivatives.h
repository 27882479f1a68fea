// Clad's users include this for its math rules, which are in the plugin here.
#pragma once

#include "Differentiator.h"
