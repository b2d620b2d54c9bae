// Pulls in iostream and full newlib, which give the benchmark some 300 KB of code and its DWARF.

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <map>
#include <numeric>
#include <sstream>
#include <string>
#include <vector>

int main()
{
    std::map<std::string, std::vector<double>> readings;
    for (std::string line; std::getline(std::cin, line);) {
        std::istringstream fields(line);
        std::string sensor;
        for (double value; fields >> sensor >> value;)
            readings[sensor].push_back(value);
    }
    for (auto &[sensor, values] : readings) {
        std::cout << std::setw(12) << sensor << ' ' << values.size();
#if WITH_STATISTICS
        std::sort(values.begin(), values.end());
        double sum = std::accumulate(values.begin(), values.end(), 0.0);
        std::cout << std::fixed << ' ' << sum / values.size() << ' ' << values[values.size() / 2];
#endif
        std::cout << std::endl;
    }
}

// The examples' startup is for C, so the link makes it call this in place of `main`.
extern "C" void __libc_init_array();
extern "C" int __real_main();
extern "C" int __wrap_main()
{
    __libc_init_array();
    return __real_main();
}
