/* Forward kinematics, and the legs' inverse kinematics. */
#include <math.h>
#include <string.h>

#include "native.h"

enum { KNEE = 3, FIRST_ANKLE = 4, FOOT = 5, TWIST = 6 };
static const double MIN_KNEE = 0.08;   /* rad. A straight knee is singular. */
static const double ANKLE_SLACK = 1.0; /* rad past its limits that an ankle may go while solving. */
static const double MAX_STEP = 0.5;    /* rad */
static const double DAMPING = 2e-5;
static const double LAST_ROW[4] = {0, 0, 0, 1};

void pelvis_transform(const Root *root, Transform pelvis) {
  const double *q = root->quaternion, *at = root->position;
  const double w = q[0], x = q[1], y = q[2], z = q[3], s = 2 / (w * w + x * x + y * y + z * z);
  const Transform result = {
      {1 - s * (y * y + z * z), s * (x * y - w * z), s * (x * z + w * y), at[0]},
      {s * (x * y + w * z), 1 - s * (x * x + z * z), s * (y * z - w * x), at[1]},
      {s * (x * z - w * y), s * (y * z + w * x), 1 - s * (x * x + y * y), at[2]},
      {0, 0, 0, 1},
  };
  memcpy(pelvis, result, sizeof result);
}

/* The link that `joint` moves, from the link that carries it. */
static void child_transform(const Joint *joint, Transform parent, double angle, Transform link) {
  const int first = (joint->axis + 1) % 3, second = (joint->axis + 2) % 3;
  const double sine = sin(angle), cosine = cos(angle);
  for (int row = 0; row < 3; row++) {
    double placed[4] = {0, 0, 0, parent[row][3]};
    for (int inner = 0; inner < 3; inner++)
      for (int column = 0; column < 4; column++)
        placed[column] += parent[row][inner] * joint->placement[inner][column];
    memcpy(link[row], placed, sizeof placed);
    link[row][first] = cosine * placed[first] + sine * placed[second];
    link[row][second] = cosine * placed[second] - sine * placed[first];
  }
  memcpy(link[3], LAST_ROW, sizeof LAST_ROW);
}

void link_transforms(const Joint *tree, const Pose *pose, Transform links[JOINTS + 1]) {
  pelvis_transform(&pose->root, links[0]);
  for (int j = 0; j < JOINTS; j++)
    child_transform(&tree[j], links[tree[j].parent], pose->joints[j], links[j + 1]);
}

void leg_transforms(const Joint *leg, Transform pelvis, const double *angles, Transform *links) {
  for (int j = 0; j < LEG_JOINTS; j++)
    child_transform(&leg[j], j ? links[j - 1] : pelvis, angles[j], links[j]);
}

static double dot(const double *a, const double *b) {
  double sum = 0;
  for (int i = 0; i < TWIST; i++) sum += a[i] * b[i];
  return sum;
}

/* The joint changes that move the foot by the twist `error`, by damped least squares. */
static void least_squares(double columns[LEG_JOINTS][TWIST], const double *error, double *step) {
  double normal[LEG_JOINTS][LEG_JOINTS]; /* Symmetric and positive definite: the upper half. */
  for (int i = 0; i < LEG_JOINTS; i++) {
    step[i] = dot(columns[i], error);
    for (int j = i; j < LEG_JOINTS; j++) normal[i][j] = dot(columns[i], columns[j]);
    normal[i][i] += DAMPING;
  }
  for (int pivot = 0; pivot < LEG_JOINTS; pivot++)
    for (int i = pivot + 1; i < LEG_JOINTS; i++) {
      const double factor = normal[pivot][i] / normal[pivot][pivot];
      for (int j = i; j < LEG_JOINTS; j++) normal[i][j] -= factor * normal[pivot][j];
      step[i] -= factor * step[pivot];
    }
  for (int i = LEG_JOINTS - 1; i >= 0; i--) {
    for (int j = i + 1; j < LEG_JOINTS; j++) step[i] -= normal[i][j] * step[j];
    step[i] /= normal[i][i];
  }
}

/* One Newton step of the leg whose `links` should end at `foot`. */
static void newton_step(const Joint *leg, Transform *links, Transform foot, double *step) {
  double (*end)[4] = links[FOOT];
  double columns[LEG_JOINTS][TWIST], error[TWIST] = {0};
  for (int i = 0; i < 3; i++) {
    const int next = (i + 1) % 3, last = (i + 2) % 3;
    error[i] = foot[i][3] - end[i][3];
    for (int k = 0; k < 3; k++)
      error[3 + i] += (foot[last][k] * end[next][k] - foot[next][k] * end[last][k]) / 2;
    for (int j = 0; j < LEG_JOINTS; j++) {
      double (*link)[4] = links[j];
      const int axis = leg[j].axis;
      columns[j][i] = link[next][axis] * (end[last][3] - link[last][3]) -
                      link[last][axis] * (end[next][3] - link[next][3]);
      columns[j][3 + i] = link[i][axis];
    }
  }
  least_squares(columns, error, step);
}

static double within_range(const Joint *leg, int j, double angle, double ankle_slack) {
  const double slack = j >= FIRST_ANKLE ? ankle_slack : 0;
  return clip(angle, j == KNEE ? MIN_KNEE : leg[j].lower - slack, leg[j].upper + slack);
}

void solve_leg(const Joint *leg, Transform pelvis, Transform foot, int iterations, double *angles) {
  for (int iteration = 0; iteration < iterations; iteration++) {
    Transform links[LEG_JOINTS];
    double step[LEG_JOINTS], largest = MAX_STEP;
    leg_transforms(leg, pelvis, angles, links);
    newton_step(leg, links, foot, step);
    for (int j = 0; j < LEG_JOINTS; j++) largest = at_least(fabs(step[j]), largest);
    for (int j = 0; j < LEG_JOINTS; j++)
      angles[j] = within_range(leg, j, angles[j] + step[j] * (MAX_STEP / largest), ANKLE_SLACK);
  }
  for (int j = 0; j < LEG_JOINTS; j++) angles[j] = within_range(leg, j, angles[j], 0);
}
