// PCL's side of descriptors.py: one method on one cloud, on one thread, with its search tree built inside the timing.
//
// Usage: descriptors_pcl METHOD POINTS KEYPOINTS OUT RESOLUTION REPEATS
// POINTS holds float32 rows of x, y, z and a unit normal, and KEYPOINTS int32 row numbers. OUT gets float32 rows.
// The least CPU time of the repeats is printed, in seconds.

#include <pcl/features/3dsc.h>
#include <pcl/features/fpfh.h>
#include <pcl/features/normal_3d.h>
#include <pcl/features/pfh.h>
#include <pcl/features/shot.h>
#include <pcl/features/spin_image.h>
#include <pcl/features/usc.h>
#include <pcl/keypoints/iss_3d.h>
#include <pcl/point_types.h>
#include <pcl/search/kdtree.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <string>
#include <vector>

using Point = pcl::PointXYZ;
using Normal = pcl::Normal;
using Values = std::vector<float>;

template <typename Record>
std::vector<Record> read(const char* path) {
  std::ifstream file(path, std::ios::binary);
  std::vector<Record> records;
  for (Record record; file.read(reinterpret_cast<char*>(&record), sizeof record);) records.push_back(record);
  return records;
}

// Runs an estimator, and keeps the first `size` floats of each result. Unsorted searches are PCL's faster ones.
template <typename Result, typename Estimator>
double run(Estimator& estimator, const pcl::PointCloud<Point>::Ptr& cloud, int size, Values& values) {
  pcl::PointCloud<Result> results;
  estimator.setInputCloud(cloud);
  estimator.setSearchMethod(std::make_shared<pcl::search::KdTree<Point>>(false));
  const std::clock_t start = std::clock();
  estimator.compute(results);
  const double seconds = double(std::clock() - start) / CLOCKS_PER_SEC;
  values.clear();
  for (const Result& result : results) {
    const float* first = reinterpret_cast<const float*>(&result);
    values.insert(values.end(), first, first + size);
  }
  return seconds;
}

int main(int count, char** arguments) {
  if (count != 7) {
    std::cerr << "usage: descriptors_pcl METHOD POINTS KEYPOINTS OUT RESOLUTION REPEATS\n";
    return 2;
  }
  auto cloud = std::make_shared<pcl::PointCloud<Point>>();
  auto normals = std::make_shared<pcl::PointCloud<Normal>>();
  for (const auto& row : read<std::array<float, 6>>(arguments[2])) {
    cloud->emplace_back(row[0], row[1], row[2]);
    normals->emplace_back(row[3], row[4], row[5]);
  }
  const auto keypoints = std::make_shared<pcl::Indices>(read<pcl::index_t>(arguments[3]));
  const double resolution = std::stod(arguments[5]), radius = 15 * resolution;

  Values values;
  const auto at_keypoints = [&](auto& estimator) {
    estimator.setIndices(keypoints);
    estimator.setRadiusSearch(radius);
  };
  const auto with_normals = [&](auto& estimator) {
    at_keypoints(estimator);
    estimator.setInputNormals(normals);
  };
  const auto with_shells = [&](auto& estimator) {
    estimator.setMinimalRadius(radius / 10);
    estimator.setPointDensityRadius(radius / 5);
  };
  const std::map<std::string, std::function<double()>> methods = {
      {"normals", [&] {
         pcl::NormalEstimation<Point, Normal> estimator;
         estimator.setRadiusSearch(5 * resolution);
         return run<Normal>(estimator, cloud, 3, values);
       }},
      {"iss", [&] {
         pcl::ISSKeypoint3D<Point, Point> detector(6 * resolution);
         detector.setNonMaxRadius(4 * resolution);
         detector.setThreshold21(0.975);
         detector.setThreshold32(0.975);
         detector.setMinNeighbors(5);
         detector.setNumberOfThreads(1);
         return run<Point>(detector, cloud, 3, values);
       }},
      {"spin", [&] {
         pcl::SpinImageEstimation<Point, Normal, pcl::Histogram<153>> estimator(8, 0.0, 0);
         with_normals(estimator);
         return run<pcl::Histogram<153>>(estimator, cloud, 153, values);
       }},
      {"3dsc", [&] {
         pcl::ShapeContext3DEstimation<Point, Normal, pcl::ShapeContext1980> estimator;
         with_normals(estimator);
         with_shells(estimator);
         return run<pcl::ShapeContext1980>(estimator, cloud, 1980, values);
       }},
      {"usc", [&] {
         pcl::UniqueShapeContext<Point> estimator;
         at_keypoints(estimator);
         with_shells(estimator);
         estimator.setLocalRadius(radius);
         return run<pcl::UniqueShapeContext1960>(estimator, cloud, 1960, values);
       }},
      {"pfh", [&] {
         pcl::PFHEstimation<Point, Normal> estimator;
         with_normals(estimator);
         return run<pcl::PFHSignature125>(estimator, cloud, 125, values);
       }},
      {"fpfh", [&] {
         pcl::FPFHEstimation<Point, Normal> estimator;
         with_normals(estimator);
         return run<pcl::FPFHSignature33>(estimator, cloud, 33, values);
       }},
      {"shot", [&] {
         pcl::SHOTEstimation<Point, Normal> estimator;
         with_normals(estimator);
         return run<pcl::SHOT352>(estimator, cloud, 352, values);
       }},
  };

  const auto& method = methods.at(arguments[1]);
  double least = method();
  // Slow methods are timed well enough by one run.
  for (int repeat = 1; repeat < std::stoi(arguments[6]) && least < 0.3; ++repeat) least = std::min(least, method());
  std::ofstream(arguments[4], std::ios::binary)
      .write(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
  std::cout << least << "\n";
}
