/* What the other programs here import. */
int fn1(void) { return 1; }
int fn2(void) { return 2; }
int fn3(void) { return 3; }
int fn4(void) { return 4; }
int taken(void) { return 5; }
int _ZN5shape4areaEv(void) { return 6; }
