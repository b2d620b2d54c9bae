// Pulls in iostream and full newlib, which give the benchmark some 300 KB of code and its DWARF.

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <map>
#include <numeric>
#include <sstream>
#include <string>
#include <vector>

extern "C" void __libc_init_array();

int main()
{
    // The examples' startup is for C, and calls no constructor.
    __libc_init_array();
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
