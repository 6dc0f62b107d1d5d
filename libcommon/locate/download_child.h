/* The half of a download that runs in the child process, and calls libdebuginfod. */
#pragma once

#include "locate/download.h"

/* A byte on the socket starts the download, and a byte back says that it has finished. */
void download_serve(struct download *download, int socket);

/* What both halves use. */
bool download_is_miss(const char *path);
void download_give_up(struct download *download, const char *cause);
