/* The steps of a graph. */
#pragma once

#include "daemon/sched/batch.h"
#include "daemon/sched/steps.h"

/* Also tells each job where in the work block its nodes' times will be. */
gb_status gbd_plan_graph(gbd_planner *planner, const gbd_group *group, gbd_pieces *pieces,
                         gb_error *err);
