// A stand-in for Git for Windows under wine. It hands its arguments to git.sh, which runs the
// machine's own git. Wine cannot wait for a Linux program or share a pipe with it, so all goes
// through files.
#include <fcntl.h>
#include <io.h>
#include <process.h>
#include <stdio.h>
#include <string.h>
#include <windows.h>

static char stem[MAX_PATH];

static FILE *open_part(const char *ending, const char *mode) {
    char path[2 * MAX_PATH];
    snprintf(path, sizeof path, "%s.%s", stem, ending);
    return fopen(path, mode);
}

static void copy(FILE *from, FILE *to) {
    for (int byte; (byte = getc(from)) != EOF;) putc(byte, to);
    fclose(from);
    fclose(to);
}

int main(int count, char **arguments) {
    for (int stream = 0; stream < 3; stream++) _setmode(stream, _O_BINARY);
    snprintf(stem, sizeof stem, "%s/%lu-%lu", getenv("GIT_EXCHANGE"), GetCurrentProcessId(), GetTickCount());
    FILE *listed = open_part("arguments", "wb");
    for (int index = 1; index < count; index++) {
        fwrite(arguments[index], 1, strlen(arguments[index]) + 1, listed);
    }
    fclose(listed);
    copy(stdin, open_part("in", "wb"));

    _spawnl(_P_NOWAIT, "/bin/bash", "/bin/bash", getenv("GIT_RELAY"), stem, NULL);
    FILE *status = NULL;
    for (int tries = 0; !(status = open_part("status", "rb")); tries++) {
        if (tries == 6000) return 99;
        Sleep(10);
    }
    copy(open_part("out", "rb"), stdout);
    copy(open_part("err", "rb"), stderr);
    int code = 99;
    fscanf(status, "%d", &code);
    return code;
}
