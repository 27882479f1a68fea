// The name by which Clad's users include the rules for Thrust.
#pragma once

#include "../Libraries/Thrust.h"
