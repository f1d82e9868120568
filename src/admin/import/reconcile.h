#pragma once

#include "admin/import/translation.h"

namespace muster::admin::importer {

// In Slurm one limit may override another, where in Muster all apply at once and the check of the file refuses one
// that could never be reached. This comments out each such line, with a warning, which leaves the stricter in force.
void reconcile(Translation& translation);

}  // namespace muster::admin::importer
