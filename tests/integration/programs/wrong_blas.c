/* A dgemm that leaves C as it is. */
void dgemm_(void) {
}
