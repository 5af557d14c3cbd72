/* The extension `g1_model._native`. Each function takes contiguous arrays, of which it fills the
 * last, and then perhaps a number. It checks their sizes against each other before it reads any. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "native.h"

enum { MAX_ARRAYS = 4 };
#define TREE (-JOINTS * (Py_ssize_t)sizeof(Joint))
#define SOLE (-SOLE_POINTS * (Py_ssize_t)sizeof(Point))

typedef struct {
  /* It is false if memory has run out. */
  bool (*run)(int frames, void **arrays, double number);
  Py_ssize_t bytes[MAX_ARRAYS]; /* Of each array's frame or, if negative, of all of it. */
} Kernel;

static bool run_pelvis(int frames, void **arrays, double unused) {
  const Root *roots = arrays[0];
  Transform *pelvis = arrays[1];
  for (int t = 0; t < frames; t++) pelvis_transform(&roots[t], pelvis[t]);
  return true;
}

static bool run_links(int frames, void **arrays, double unused) {
  const Pose *poses = arrays[1];
  Transform(*links)[JOINTS + 1] = arrays[2];
  for (int t = 0; t < frames; t++) link_transforms(arrays[0], &poses[t], links[t]);
  return true;
}

static bool run_legs(int frames, void **arrays, double unused) {
  const Joint *tree = arrays[0];
  Transform *pelvis = arrays[1], (*links)[2 * LEG_JOINTS] = arrays[3];
  double (*angles)[2 * LEG_JOINTS] = arrays[2];
  for (int t = 0; t < frames; t++)
    for (int hip = 0; hip < 2 * LEG_JOINTS; hip += LEG_JOINTS)
      leg_transforms(tree + hip, pelvis[t], angles[t] + hip, links[t] + hip);
  return true;
}

static bool run_solve_legs(int frames, void **arrays, double iterations) {
  const Joint *tree = arrays[0];
  Transform pelvis, (*feet)[2] = arrays[1];
  Pose *poses = arrays[2];
  for (int t = 0; t < frames; t++) {
    pelvis_transform(&poses[t].root, pelvis);
    for (int side = 0, hip = 0; side < 2; side++, hip += LEG_JOINTS)
      solve_leg(tree + hip, pelvis, feet[t][side], iterations, poses[t].joints + hip);
  }
  return true;
}

static bool run_to_footprints(int frames, void **arrays, double unused) {
  to_footprints(frames, arrays[0], arrays[1], arrays[2]);
  return true;
}

static bool run_to_transforms(int frames, void **arrays, double unused) {
  to_transforms(frames, arrays[0], arrays[1], arrays[2]);
  return true;
}

static bool run_freedom(int frames, void **arrays, double ramp) {
  freedom(frames, arrays[0], ramp, arrays[1]);
  return true;
}

static bool run_progress(int frames, void **arrays, double unused) {
  progress(frames, arrays[0], arrays[1]);
  return true;
}

static bool run_lock_foot(int frames, void **arrays, double clearance) {
  return lock_foot(frames, arrays[2], arrays[0], arrays[1], clearance);
}

/* The number of frames that all `views` hold, or -1 with an exception set. */
static int count_frames(const Kernel *kernel, const Py_buffer *views, int count) {
  const Py_ssize_t frames = views[count - 1].len / kernel->bytes[count - 1];
  for (int i = 0; i < count; i++) {
    const Py_ssize_t bytes = kernel->bytes[i], expected = bytes < 0 ? -bytes : frames * bytes;
    if (views[i].len != expected || frames >= INT_MAX / 2) {
      PyErr_Format(PyExc_ValueError, "an array has the wrong shape for %zd frames", frames);
      return -1;
    }
  }
  return frames;
}

static PyObject *call(const Kernel *kernel, PyObject *args) {
  int count = 0, taken = 0;
  while (count < MAX_ARRAYS && kernel->bytes[count]) count++;
  const Py_ssize_t given = PyTuple_GET_SIZE(args);
  if (given < count) return PyErr_Format(PyExc_TypeError, "expected %d arrays", count);
  const double number = given > count ? PyFloat_AsDouble(PyTuple_GET_ITEM(args, count)) : 0;
  if (PyErr_Occurred()) return NULL;

  Py_buffer views[MAX_ARRAYS];
  void *arrays[MAX_ARRAYS];
  for (; taken < count; taken++) {
    const int access = taken == count - 1 ? PyBUF_WRITABLE : PyBUF_SIMPLE;
    if (PyObject_GetBuffer(PyTuple_GET_ITEM(args, taken), &views[taken], access)) break;
    arrays[taken] = views[taken].buf;
  }
  const int frames = taken == count ? count_frames(kernel, views, count) : -1;
  if (frames >= 0 && !kernel->run(frames, arrays, number)) PyErr_NoMemory();
  while (taken--) PyBuffer_Release(&views[taken]);
  return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

#define KERNELS(EACH)                                                   \
  EACH(pelvis, sizeof(Root), sizeof(Transform))                         \
  EACH(links, TREE, sizeof(Pose), sizeof(Transform[JOINTS + 1]))        \
  EACH(legs, TREE, sizeof(Transform), sizeof(double[2][LEG_JOINTS]),    \
       sizeof(Transform[2][LEG_JOINTS]))                                \
  EACH(solve_legs, TREE, sizeof(Transform[2]), sizeof(Pose))            \
  EACH(to_footprints, SOLE, sizeof(Transform[2]), sizeof(Footprint[2])) \
  EACH(to_transforms, SOLE, sizeof(Footprint[2]), sizeof(Transform[2])) \
  EACH(freedom, sizeof(bool), sizeof(double))                           \
  EACH(progress, sizeof(Footprint), sizeof(double))                     \
  EACH(lock_foot, sizeof(bool[2]), sizeof(bool), sizeof(Footprint))

#define DEFINE(name, ...)                                        \
  static PyObject *py_##name(PyObject *module, PyObject *args) { \
    static const Kernel kernel = {run_##name, {__VA_ARGS__}};    \
    return call(&kernel, args);                                  \
  }
#define LIST(name, ...) {#name, py_##name, METH_VARARGS, NULL},

KERNELS(DEFINE)
static PyMethodDef functions[] = {KERNELS(LIST){NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void) { return PyModuleDef_Init(&definition); }
