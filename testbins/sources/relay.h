/* Each function calls the next one of an array. */
struct step {
    void (*run)(const struct step *rest);
};
